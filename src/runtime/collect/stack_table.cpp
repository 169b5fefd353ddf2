#include "runtime/collect/stack_table.h"

#include <tuple>
#include <utility>

#include "base/bytes.h"

namespace sonde::runtime {
namespace {

constexpr uint64_t kLasting = uint64_t{1} << 63;
constexpr size_t kMostFrames = 1024;

}  // namespace

std::vector<uint32_t> sample_id_offsets(const artifact::Layout& layout) {
  using Kind = artifact::Layout::Kind;
  if (layout.kind == Kind::kUnwoundStack) return {0};
  std::vector<uint32_t> offsets;
  for (const artifact::Layout::Field& field : layout.fields) {
    const uint32_t count = layout.kind == Kind::kArray ? layout.count : 1;
    for (const uint32_t inner : sample_id_offsets(field.layout)) {
      for (uint32_t i = 0; i < count; ++i) offsets.push_back(field.offset + (i * field.layout.size) + inner);
    }
  }
  return offsets;
}

bool StackTable::Order::operator()(const output::UnwoundStack& a, const output::UnwoundStack& b) const {
  return std::tie(a.image.pid, a.image.time, a.addresses) < std::tie(b.image.pid, b.image.time, b.addresses);
}

void StackTable::add_sample(std::string_view arguments) {
  const auto sample = read_as<abi::StackSample>(arguments);
  if (arguments.size() < sizeof(sample) || samples_.contains(sample.id)) return;
  std::vector<uint64_t> addresses =
      symbolizer_.unwind(sample, arguments.substr(sizeof(sample), sample.size), kMostFrames);
  const auto [known, is_new] = ids_.try_emplace({.image = sample.image, .addresses = std::move(addresses)});
  if (is_new) {
    known->second = kLasting | ++last_id_;
    stacks_.emplace(known->second, Entry{.stack = &known->first});
  }
  samples_.emplace(sample.id, known->second);
}

uint64_t StackTable::lasting_id(uint64_t id) const {
  if ((id & kLasting) != 0) return id;
  const auto found = samples_.find(id);
  return found == samples_.end() ? 0 : found->second;
}

const output::UnwoundStack* StackTable::find(uint64_t id) const {
  const auto found = stacks_.find(lasting_id(id));
  return found == stacks_.end() ? nullptr : found->second.stack;
}

void StackTable::forget_samples(uint64_t up_to, const std::unordered_set<uint64_t>& still_used) {
  std::erase_if(samples_, [&](const auto& sample) {
    return sample.first <= up_to && !still_used.contains(sample.first);
  });
}

void StackTable::keep(uint64_t id) {
  if (const auto found = stacks_.find(id); found != stacks_.end()) found->second.is_kept = true;
}

void StackTable::sweep() {
  for (const auto& [sample, id] : samples_) keep(id);
  for (auto known = ids_.begin(); known != ids_.end();) {
    const auto entry = stacks_.find(known->second);
    if (std::exchange(entry->second.is_kept, false)) {
      symbolizer_.keep(known++->first.image);
    } else {
      stacks_.erase(entry);
      known = ids_.erase(known);
    }
  }
}

}  // namespace sonde::runtime
