#include "runtime/collect/reader.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/file.h"
#include "runtime/process/command.h"

namespace sonde::runtime {
namespace {

using Action = artifact::Action::Kind;

constexpr size_t kBytesPerTurn = size_t{256} << 10;

bool has_symbols(const artifact::Layout& layout) {
  return traits(layout.kind).has_code_addresses ||
         std::ranges::any_of(layout.fields, has_symbols, &artifact::Layout::Field::layout);
}

// A path or command that is made of traced text must not reach a terminal as it is.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c >= '\x7f'; }, '?');
  return text;
}

}  // namespace

Reader::Reader(const artifact::Artifact& artifact, const Options& options, const Object& object, Ring ring,
               Barrier& barrier, Probes& probes, Outlet outlet)
    : artifact_(artifact),
      options_(options),
      object_(object),
      probes_(probes),
      outlet_(outlet),
      ring_(std::move(ring)),
      handler_([this](std::string_view record) { handle(record); }),
      maps_(artifact, object, ring_, barrier, outlet.stacks, std::bind_front(&Reader::print, this)),
      counters_(artifact, object, options.all_warnings),
      packets_(artifact) {}

void Reader::handle(std::string_view record) {
  if (record.size() < sizeof(abi::RecordHeader)) return;
  uint32_t action = 0;
  std::memcpy(&action, record.data(), sizeof(action));
  if (action >= artifact_.actions.size()) return;
  record.remove_prefix(sizeof(abi::RecordHeader));
  if (artifact_.actions[action].kind == Action::kPrintf) {
    outlet_.sink.event(action, record);
  } else if (Result<> done = perform(action, record); !done && status_) {
    status_ = std::move(done);
  }
}

Result<> Reader::perform(uint32_t action, std::string_view arguments) {
  switch (artifact_.actions[action].kind) {
    case Action::kErrorf:
      ++errors_;
      [[fallthrough]];
    case Action::kPrintf:
    case Action::kWarnf:
    case Action::kPrint:
    case Action::kTime:
    case Action::kJoin:
      outlet_.sink.event(action, arguments);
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
    case Action::kMapRow:
      maps_.add_sent_row(action, arguments);
      break;
    case Action::kPrintRows:
      maps_.print_sent_rows(action, read_as<MapStore::PrintRequest>(arguments));
      break;
    case Action::kStackSample:
      outlet_.stacks.add_sample(arguments);
      break;
    case Action::kExit:
    case Action::kPacket:
      break;
  }
  return {};
}

void Reader::cat(uint32_t action, std::string_view arguments) {
  const std::string path = outlet_.sink.formatted(action, arguments);
  if (const Result<std::string> bytes = read_file(path, artifact_.config.max_cat_bytes)) {
    outlet_.sink.cat_output(*bytes);
  } else {
    std::ignore = outlet_.console.error(
        "cat-failed"_tag, artifact_.actions[action].location,
        system_failure(bytes.error().code, "failed to open file '{}'", printable(path)).error());
  }
}

void Reader::system(uint32_t action, std::string_view arguments) {
  const std::string command = outlet_.sink.formatted(action, arguments);
  outlet_.sink.idle();
  Result<CommandOutput> output = run_in_shell(command);
  if (output) outlet_.sink.system_output(output->text);
  if (output && output->wait_status != 0) {
    output = failure("the command '{}' {}", printable(command), describe_ending(output->wait_status));
  }
  if (!output)
    std::ignore =
        outlet_.console.error("system-failed"_tag, artifact_.actions[action].location, output.error());
}

void Reader::print(const output::Snapshot& rows, uint64_t top, uint64_t divisor) {
  const artifact::Map& map = rows.map();
  const bool may_be_slow =
      !rows.empty() &&
      (has_symbols(map.value) || std::ranges::any_of(map.tables, has_symbols, &artifact::HashTable::key));
  Progress progress("Naming the addresses in " + map.name, 0,
                    may_be_slow && !options_.quiet && !options_.top);
  outlet_.names.count_on(&progress);
  outlet_.sink.map(rows, top, divisor);
  outlet_.names.count_on(nullptr);
}

Result<> Reader::catch_up() {
  TRY(std::exchange(status_, {}));
  TRY(packets_.drain());
  counters_.warn_of_new(outlet_.sink);
  return {};
}

Result<bool> Reader::read_some() {
  const bool is_all = ring_.drain(handler_, kBytesPerTurn);
  TRY(catch_up());
  TRY(maps_.tidy());
  return is_all;
}

Result<> Reader::read_all() {
  ring_.drain(handler_);
  return catch_up();
}

Result<> Reader::read_during(const std::function<void()>& work) {
  if (artifact_.streams) {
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
  if (artifact_.streams) {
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
    if (action < artifact_.actions.size() && traits(artifact_.actions[action].kind).affects_maps)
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
  for (const std::vector<output::Loss>& more : {probes_.losses(), maps_.losses(), packets_.losses()}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return merge_losses(all);
}

}  // namespace sonde::runtime
