#include "output/sinks/trace_sink.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "output/print/call_tree_printer.h"
#include "output/print/losses.h"
#include "output/print/map_printer.h"
#include "output/print/text.h"

namespace sonde::output {
namespace {

using artifact::Action;

constexpr size_t kLongestName = 120;
constexpr size_t kMostRememberedTracks = 65536;

// The format counts in microseconds.
void put_microseconds(Buffer& out, uint64_t nanoseconds) {
  out.put_unsigned(nanoseconds / 1000);
  out.put(fmt::format(".{:03}", nanoseconds % 1000));
}

std::string object_with_text(std::string_view name, std::string_view text) {
  Buffer json;
  json.put(fmt::format(R"({{"{}": )", name));
  put_json_string(json, text);
  json.put('}');
  return json.str();
}

}  // namespace

TraceSink::TraceSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out,
                     Writer& err)
    : TextSink(options, artifact, names, err, err), file_(out), own_pid_(getpid()) {
  file_.set_trailer("]\n");
  name_track("process_name", own_track(), "sonde");
  name_track("thread_name", own_track(), "output");
  file_.flush();
}

TraceSink::Place TraceSink::own_track() const { return {.pid = own_pid_, .tid = own_pid_, .time = time()}; }

Buffer& TraceSink::begin_event(char phase, std::string_view category, std::string_view name,
                               const Place& place) {
  Buffer& json = file_.buffer();
  json.put(std::exchange(is_empty_, false) ? '[' : ',');
  json.put(fmt::format(R"({{"ph": "{}", "cat": "{}", "name": )", phase, category));
  put_json_string(json, name);
  json.put(fmt::format(R"(, "pid": {}, "tid": {}, "ts": )", place.pid, place.tid));
  put_microseconds(json, place.time);
  return json;
}

void TraceSink::name_track(std::string_view kind, const Place& place, std::string_view name) {
  begin_event('M', "__metadata", kind, place);
  file_.write(fmt::format(", \"args\": {}}}\n", object_with_text("name", name)));
}

void TraceSink::instant(std::string_view category, std::string_view name, const Place& place,
                        std::string_view args) {
  begin_event('i', category, name, place);
  file_.write(fmt::format(", \"s\": \"t\", \"args\": {}}}\n", args));
}

// Its first line is its name.
void TraceSink::text_instant(std::string_view category, std::string_view text, const Place& place) {
  std::string_view rest = trim(text);
  if (rest.empty()) return;
  instant(category, fit_width(take_until(rest, '\n'), kLongestName), place, object_with_text("text", text));
}

// Goroutines take turns on a thread, where their calls would not nest. So each has a track of its own, with a
// number above those of threads.
TraceSink::Place TraceSink::track_of(const CallTree& tree) {
  constexpr uint64_t kFirstGoroutine = uint64_t{1} << 30;
  constexpr uint64_t kGoroutineGrain = 32;
  const Place place{.pid = tree.pid,
                    .tid = tree.goroutine == 0
                               ? tree.tid
                               : kFirstGoroutine + (tree.goroutine / kGoroutineGrain % kFirstGoroutine),
                    .time = tree.calls.front().start};
  const std::string name = tree.goroutine == 0 ? tree.comm : fmt::format("goroutine {:#x}", tree.goroutine);
  if (track_names_.size() >= kMostRememberedTracks) track_names_.clear();
  const auto next = track_names_.lower_bound({place.pid, 0});
  if (next == track_names_.end() || next->first.first != place.pid)
    name_track("process_name", place, tree.comm);
  if (std::exchange(track_names_[{place.pid, place.tid}], name) != name)
    name_track("thread_name", place, name);
  return place;
}

// Gives the place where it begins.
TraceSink::Place TraceSink::put_tree(const CallTree& tree) {
  const Place track = track_of(tree);
  for (const CallTree::Call& call : tree.calls) {
    Buffer& json =
        begin_event('X', "call", call.shown->name, {.pid = track.pid, .tid = track.tid, .time = call.start});
    json.put(R"(, "dur": )");
    put_microseconds(json, call.duration);
    json.put(fmt::format(R"(, "args": {{"depth": {})", call.depth));
    put_call_ending_json(json, call);
    if (call.depth == 0 && tree.is_cut)
      json.put(fmt::format(R"(, "cut": true, "left_out": {})", tree.left_out));
    json.put("}}\n");
  }
  file_.end_record();
  return track;
}

void TraceSink::event(uint32_t action, std::string_view arguments) {
  if (action >= artifact().actions.size()) return;
  const Action& what = artifact().actions[action];
  if (what.kind == Action::Kind::kErrorf || what.kind == Action::Kind::kWarnf)
    return TextSink::event(action, arguments);
  // Text that comes with a tree goes where that begins. A tree that is blanked out has none of its own.
  Place place = own_track();
  std::string rest(arguments);
  for_each_leaf(Value{what.arguments, arguments}, [&](const Value& leaf) {
    if (leaf.kind() != artifact::Layout::Kind::kCallTree) return;
    const CallTree tree(leaf, artifact());
    if (tree.calls.empty()) return;
    place = put_tree(tree);
    rest.replace(leaf.bytes.data() - arguments.data(), sizeof(abi::BufferHeader), sizeof(abi::BufferHeader),
                 '\0');
  });
  text_.clear();
  events().text(text_, action, rest, Style::kPlain);
  text_instant("output", text_.view(), place);
}

void TraceSink::map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) {
  const Rows rows(snapshot, values(), top);
  for (size_t row = 0; holds(rows.map().value, artifact::Layout::Kind::kCallTree) && row < rows.size();
       ++row) {
    for_each_leaf(rows.value(row), [&](const Value& leaf) {
      if (leaf.kind() != artifact::Layout::Kind::kCallTree) return;
      if (const CallTree tree(leaf, artifact()); !tree.calls.empty()) put_tree(tree);
    });
  }
  Writer record;
  print_map_json(record, rows, values(), std::max<uint64_t>(divisor, 1));
  values().frames().forget();
  if (const std::string json = record.take(); !json.empty())
    instant("map", snapshot.map().name, own_track(), trim(json));
}

void TraceSink::losses(std::span<const Loss> losses) {
  for (const Loss& loss : losses) {
    if (loss.count == 0) continue;
    text_.clear();
    put_loss_json(text_, loss);
    instant("loss", describe(loss, artifact()).message, own_track(), text_.view());
  }
  TextSink::losses(losses);
}

void TraceSink::idle() {
  file_.idle();
  TextSink::idle();
}

Result<> TraceSink::finish() {
  out().flush();
  file_.finish();
  return file_.status();
}

}  // namespace sonde::output
