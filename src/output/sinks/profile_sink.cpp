#include "output/sinks/profile_sink.h"

#include <algorithm>

#include "base/text.h"
#include "output/print/clock.h"
#include "output/print/rows.h"
#include "output/print/text.h"

namespace sonde::output {

namespace {

using artifact::Action;
using artifact::Column;
using Kind = artifact::Layout::Kind;
using Origin = Profile::Origin;

std::vector<Profile::Measure> measures_of(const artifact::Artifact& artifact) {
  std::vector<Profile::Measure> measures;
  for (const artifact::Map& map : artifact.maps) {
    if (!is_profile(map)) continue;
    if (map.columns.empty()) measures.push_back({.name = map.name, .unit = "count"});
    for (const Column& column : map.columns) {
      measures.push_back({.name = column.name.empty() ? map.name : map.name + '.' + column.name,
                          .unit = presentation_of(column).counts_events ? "count" : "",
                          .is_main = &column == map.columns.data()});
    }
  }
  return measures;
}

std::vector<int64_t> weights_of(const Rows& rows, size_t row, uint64_t divisor) {
  std::vector<int64_t> weights;
  const auto add = [&](Wide weight) { weights.push_back(static_cast<int64_t>(divide(weight, divisor))); };
  if (rows.map().columns.empty()) add(widen(rows.value(row).bits(), rows.map().value.is_signed));
  for (const Column& column : rows.map().columns) add(rows.aggregate(row, column).weight());
  return weights;
}

// Frames without names merge by their file, instead of splitting the graph by address.
std::string name_of(const StackFrame& frame) {
  Buffer name;
  if (frame.symbol == nullptr) {
    for (const char byte : frame.build_id) name.put_hex(static_cast<uint8_t>(byte), 2);
    name.put(frame.build_id.empty() ? "0x" : "+0x");
    name.put_hex(frame.address);
    return name.str();
  }
  const std::string& module = frame.symbol->module;
  if (!frame.symbol->name.empty()) return frame.symbol->name;
  if (module.starts_with('[')) return module;
  return module.empty() ? "[unknown]" : fmt::format("[{}]", base_name(module));
}

}  // namespace

bool is_profile(const artifact::Map& map) {
  return has_stack_key(map) && (!map.columns.empty() || map.value.kind == Kind::kInteger);
}

ProfileSink::ProfileSink(const Options& options, const artifact::Artifact& artifact, Names& names,
                         Writer& out, Writer& err)
    : TextSink(options, artifact, names, err, err),
      options_(options),
      file_(&out),
      profile_(measures_of(artifact)),
      start_(wall_time()) {
  size_t measure = 0;
  for (uint32_t index = 0; index < artifact.maps.size(); ++index) {
    const artifact::Map& map = artifact.maps[index];
    if (!is_profile(map)) continue;
    const bool is_cleared = std::ranges::any_of(artifact.actions, [&](const Action& action) {
      return action.map == index &&
             (action.kind == Action::Kind::kClearMap || action.kind == Action::Kind::kZeroMap);
    });
    sources_[map.name] = {.first_measure = measure, .is_cleared = is_cleared};
    measure += std::max<size_t>(map.columns.size(), 1);
  }
}

uint32_t ProfileSink::frame(Origin origin, std::string_view name) {
  if (!has_controls(name)) return profile_.frame(origin, name.empty() ? "[empty]" : name);
  Buffer escaped;
  put_escaped(escaped, name);
  return profile_.frame(origin, escaped.view());
}

void ProfileSink::add_frames(std::vector<uint32_t>& stack, Value value) {
  const Origin origin = value.kind() == Kind::kKernelStack ? Origin::kKernel : Origin::kUser;
  const std::vector<StackFrame>& frames = values().frames().of(value, true);
  for (size_t i = frames.size(); i-- > 0;) stack.push_back(frame(origin, name_of(frames[i])));
}

// From the root: the map if there are several, the rest of the key, user frames, kernel frames.
std::vector<uint32_t> ProfileSink::stack_of(const artifact::Map& map, Value key) {
  std::vector<uint32_t> stack;
  if (sources_.size() > 1) stack.push_back(frame(Origin::kKey, map.name));
  for_each_leaf(key, [&](Value leaf) {
    if (leaf.is_stack()) return;
    Buffer text;
    values().text(text, leaf, Style::kPlain);
    stack.push_back(frame(Origin::kKey, text.view()));
  });
  for (const bool in_kernel : {false, true}) {
    for_each_leaf(key, [&](Value leaf) {
      if (leaf.is_stack() && (leaf.kind() == Kind::kKernelStack) == in_kernel) add_frames(stack, leaf);
    });
  }
  if (stack.empty()) stack.push_back(frame(Origin::kKey, "[no stack]"));
  return stack;
}

void ProfileSink::map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) {
  const auto found = sources_.find(snapshot.map().name);
  if (found == sources_.end()) {
    TextSink::map(snapshot, top, divisor);
    return;
  }
  Source& source = found->second;
  source.latest.clear();
  const Rows rows(snapshot, values(), top);
  for (size_t row = 0; row < rows.size(); ++row) {
    source.latest.push_back({stack_of(rows.map(), rows.key(row)), weights_of(rows, row, divisor)});
  }
  values().frames().forget();
  if (source.is_cleared) commit(source);
}

void ProfileSink::commit(Source& source) {
  for (const Sample& sample : std::exchange(source.latest, {})) {
    const std::span<int64_t> totals = profile_.weights_of(sample.stack).subspan(source.first_measure);
    for (size_t i = 0; i < sample.weights.size(); ++i) {
      totals[i] = static_cast<int64_t>(Wide{totals[i]} + sample.weights[i]);
    }
  }
}

void ProfileSink::end_interval() {
  for (const artifact::Map& map : artifact().maps) {
    // Maps of plain values are not cleared at each interval.
    if (is_profile(map) && (!map.columns.empty() || map.is_accumulator)) commit(sources_[map.name]);
  }
  TextSink::end_interval();
}

Result<> ProfileSink::finish() {
  for (auto& [name, source] : sources_) commit(source);
  out().flush();
  if (options_.format == Format::kPprof) {
    TRY(put_pprof(file_->buffer(), profile_, start_, wall_time() - start_));
  } else if (options_.format == Format::kFlamegraph) {
    put_flame_graph(file_->buffer(), profile_, options_.title);
  } else {
    put_folded(file_->buffer(), profile_);
  }
  file_->flush();
  return file_->status();
}

}  // namespace sonde::output
