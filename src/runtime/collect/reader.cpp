#include "runtime/collect/reader.h"

#include <algorithm>
#include <iterator>

#include "base/bytes.h"
#include "runtime/collect/cat.h"
#include "runtime/process/command.h"

namespace sonde::runtime {
namespace {

using Action = artifact::Action::Kind;

constexpr size_t kBytesPerTurn = size_t{256} << 10;

// A path or command that is made of traced text must not reach a terminal as it is.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c >= '\x7f'; }, '?');
  return text;
}

// The latest moment that has that abi::RecordHeader::time, which comes round every 71 minutes.
uint64_t whole_time(uint32_t low_bits) {
  const uint64_t microseconds = now() / 1000;
  return (microseconds - static_cast<uint32_t>(microseconds - low_bits)) * 1000;
}

}  // namespace

Reader::Reader(const RunContext& context, const Object& object, Ring& ring, MapStore& maps, Probes& probes)
    : context_(context),
      object_(object),
      ring_(ring),
      maps_(maps),
      probes_(probes),
      handler_([this](std::string_view record) { handle(record); }),
      counters_(context.artifact, object, context.options.all_warnings),
      packets_(context.artifact) {}

void Reader::handle(std::string_view record) {
  if (record.size() < sizeof(abi::RecordHeader)) return;
  const auto [action, time] = read_as<abi::RecordHeader>(record);
  if (action >= context_.artifact.actions.size()) return;
  record.remove_prefix(sizeof(abi::RecordHeader));
  if (time != 0) context_.sink.set_time(whole_time(time));
  if (context_.artifact.actions[action].kind == Action::kPrintf) {
    context_.sink.event(action, record);
  } else if (Result<> done = perform(action, record); !done && status_) {
    status_ = std::move(done);
  }
  if (time != 0) context_.sink.set_time(std::nullopt);
}

Result<> Reader::perform(uint32_t action, std::string_view arguments) {
  switch (context_.artifact.actions[action].kind) {
    case Action::kErrorf:
      ++errors_;
      [[fallthrough]];
    case Action::kPrintf:
    case Action::kWarnf:
    case Action::kPrint:
    case Action::kTime:
    case Action::kJoin:
      context_.sink.event(action, arguments);
      break;
    case Action::kCat:
      cat(action, arguments);
      break;
    case Action::kSystem:
      system(action, arguments);
      break;
    case Action::kUnwatch:
      probes_.unwatch(read_as<uint64_t>(arguments));
      break;
    case Action::kPrintMap:
      return maps_.print(action, read_as<MapStore::PrintRequest>(arguments));
    case Action::kClearMap:
    case Action::kZeroMap:
      return maps_.clear(action, read_as<uint64_t>(arguments));
    case Action::kZeroedRows:
      maps_.note_zeroed_rows(action, read_as<uint64_t>(arguments));
      break;
    case Action::kMapRow:
      maps_.add_sent_row(action, arguments);
      break;
    case Action::kPrintRows:
      maps_.print_sent_rows(action, read_as<MapStore::PrintRequest>(arguments));
      break;
    case Action::kStackSample:
    case Action::kMemory:
    case Action::kPythonCode:
      context_.names.stacks().add(context_.artifact.actions[action], arguments);
      break;
    case Action::kExit:
    case Action::kPacket:
      break;
  }
  return {};
}

void Reader::cat(uint32_t action, std::string_view arguments) {
  const std::string path = context_.sink.formatted(action, arguments);
  const Result<FileStart> start = [&] {
    Patience::Wait wait(patience_,
                        [this] { return context_.interrupts.is_end_requested() || now() >= deadline_; });
    return read_for_cat(path, context_.artifact.config.max_cat_bytes, wait, [this] { context_.sink.idle(); });
  }();
  if (start) {
    if (start->was_cut_short) ++abandoned_[action];
    if (!start->was_cut_short || !start->bytes.empty()) context_.sink.cat_output(start->bytes);
  } else {
    std::ignore = context_.console.error(
        "cat-failed"_tag, context_.artifact.actions[action].location,
        system_failure(start.error().code, "failed to open file '{}'", printable(path)).error());
  }
}

void Reader::system(uint32_t action, std::string_view arguments) {
  const std::string command = context_.sink.formatted(action, arguments);
  context_.sink.idle();
  Result<CommandOutput> output = [&]() -> Result<CommandOutput> {
    const std::string code = TRY(context_.sink.shell_command(action, arguments));
    Patience::Wait wait(patience_, [this] { return should_hurry_commands(); });
    return run_in_shell(code, wait, [this](std::string_view text) { context_.sink.system_output(text); });
  }();
  if (output && !output->wait_status) ++abandoned_[action];
  if (output && (output->wait_status || !output->text.empty())) context_.sink.system_output(output->text);
  if (output && output->wait_status.value_or(0) != 0) {
    output = failure("the command '{}' {}", printable(command), describe_ending(*output->wait_status));
  }
  if (!output)
    std::ignore = context_.console.error("system-failed"_tag, context_.artifact.actions[action].location,
                                         output.error());
}

bool Reader::should_hurry_commands() const {
  if (context_.interrupts.is_end_requested() && !was_end_requested_before_) return true;
  return !in_end_probes_ && now() >= deadline_ && shared(object_.state().exiting).load() == 0;
}

void Reader::hurry_at(uint64_t deadline) {
  deadline_ = deadline;
  patience_ = {};
}

void Reader::expect_end_probes() {
  in_end_probes_ = true;
  was_end_requested_before_ = context_.interrupts.is_end_requested();
  patience_ = {};
}

Result<> Reader::finish_turn() {
  TRY(std::exchange(status_, {}));
  TRY(packets_.drain());
  counters_.warn_of_new(context_.sink);
  return {};
}

Result<bool> Reader::read_some() {
  const bool is_all = ring_.drain(handler_, kBytesPerTurn);
  TRY(finish_turn());
  TRY(maps_.tidy());
  return is_all;
}

Result<> Reader::read_all() {
  ring_.drain(handler_);
  return finish_turn();
}

Result<> Reader::read_during(const std::function<void()>& work) {
  if (context_.artifact.streams) {
    with_spooling(ring_, work, handler_);
  } else {
    work();
  }
  return read_all();
}

Result<uint32_t> Reader::run(size_t program) {
  Result<uint32_t> returned;
  TRY(read_during([&] { returned = object_.run(program); }));
  return returned;
}

Result<> Reader::run_begin(size_t program, const std::function<void()>& announce) {
  const Ring::Visitor handle_now = [&](std::string_view record) {
    announce();
    handle(record);
  };
  Result<uint32_t> returned;
  const auto work = [&] { returned = object_.run(program); };
  if (context_.artifact.streams) {
    with_spooling(ring_, work, handle_now);
  } else {
    work();
  }
  TRY(returned);

  // Actions on maps must be done before any later probe touches those maps.
  size_t records = 0;
  size_t urgent = 0;
  ring_.look_ahead([&](std::string_view record) {
    const uint32_t action = read_as<abi::RecordHeader>(record).action;
    ++records;
    if (action < context_.artifact.actions.size() &&
        traits(context_.artifact.actions[action].kind).affects_maps)
      urgent = records;
  });
  const Ring::Visitor handle_urgent = [&](std::string_view record) {
    --urgent;
    handle_now(record);
  };
  while (urgent > 0 && !ring_.drain(handle_urgent, 1)) {
  }
  return std::exchange(status_, {});
}

bool Reader::was_busy() {
  return std::exchange(seen_, ring_.consumed()) != ring_.consumed() || packets_.is_open();
}

std::vector<output::Loss> Reader::losses() const {
  std::vector<output::Loss> all = counters_.losses();
  std::ranges::copy(packets_.losses(), std::back_inserter(all));
  for (const auto& [index, count] : abandoned_) {
    const artifact::Action& action = context_.artifact.actions[index];
    all.push_back({.cause = "abandoned",
                   .probe = action.kind == Action::kCat ? "cat()" : "system()",
                   .count = count,
                   .location = action.location});
  }
  return all;
}

}  // namespace sonde::runtime
