#include "runtime/collect/loss_counters.h"

#include <map>
#include <tuple>

namespace sonde::runtime {
namespace {

using Cause = artifact::LossCounter::Cause;

bool is_loss(Cause cause) {
  return cause != Cause::kMissingKey && cause != Cause::kWarning && cause != Cause::kOptionalWarning;
}

// Empty if the counter gives no warning.
std::string warning_of(const artifact::LossCounter& counter, bool all_warnings) {
  switch (counter.cause) {
    case Cause::kMissingKey:
      return fmt::format("delete() found no such key in {}", counter.detail);
    case Cause::kWarning:
      return counter.detail;
    case Cause::kOptionalWarning:
      return all_warnings ? counter.detail : "";
    case Cause::kReadFailed:
      return all_warnings ? "failed to read memory: the address is bad, or its page is not resident" : "";
    default:
      return "";
  }
}

}  // namespace

LossCounters::LossCounters(const artifact::Artifact& artifact, const Object& object, bool all_warnings)
    : artifact_(artifact), object_(object) {
  std::map<std::tuple<std::string_view, uint32_t, std::string>, size_t> known;
  for (uint32_t i = 0; i < artifact.loss_counters.size(); ++i) {
    const artifact::LossCounter& counter = artifact.loss_counters[i];
    const std::string message = warning_of(counter, all_warnings);
    if (message.empty()) continue;
    const Location& place = artifact.locations[counter.location];
    const auto [at, is_new] = known.try_emplace({place.file, place.line, message}, warnings_.size());
    if (is_new) warnings_.push_back({.message = message});
    warnings_[at->second].counters.push_back(i);
  }
}

uint64_t LossCounters::total(const Warning& warning) const {
  uint64_t sum = 0;
  for (const uint32_t counter : warning.counters) sum += object_.loss_counter(counter);
  return sum;
}

void LossCounters::warn_of_new(output::Sink& sink) {
  for (Warning& warning : warnings_) {
    for (const uint32_t counter : warning.counters) {
      if (warning.shown) break;
      if (object_.loss_counter(counter) == 0) continue;
      warning.shown = true;
      warning.location = artifact_.loss_counters[counter].location;
      sink.warning(warning.message, warning.location, 0);
    }
  }
}

void LossCounters::warn_with_counts(output::Sink& sink) {
  warn_of_new(sink);
  for (const Warning& warning : warnings_) {
    if (const uint64_t count = total(warning); count > 1)
      sink.warning(warning.message, warning.location, count);
  }
}

std::vector<output::Loss> LossCounters::losses() const {
  std::vector<output::Loss> losses;
  for (size_t i = 0; i < artifact_.loss_counters.size(); ++i) {
    const artifact::LossCounter& counter = artifact_.loss_counters[i];
    const uint64_t count = object_.loss_counter(i);
    if (count == 0 || !is_loss(counter.cause)) continue;
    losses.push_back({.cause = std::string(output::cause_name(counter.cause)),
                      .probe = counter.probe,
                      .detail = counter.detail,
                      .count = count,
                      .location = counter.location});
  }
  return losses;
}

std::vector<output::Loss> merge_losses(const std::vector<output::Loss>& losses) {
  std::vector<output::Loss> merged;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, size_t> known;
  for (const output::Loss& loss : losses) {
    const auto [at, is_new] = known.try_emplace({loss.cause, loss.probe, loss.detail}, merged.size());
    if (is_new) {
      merged.push_back(loss);
    } else {
      merged[at->second].count += loss.count;
    }
  }
  return merged;
}

}  // namespace sonde::runtime
