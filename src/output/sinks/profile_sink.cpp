#include "output/sinks/profile_sink.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "artifact/abi.h"
#include "base/clock.h"
#include "base/directory.h"
#include "base/text.h"
#include "output/print/clock.h"
#include "output/print/rows.h"
#include "output/print/text.h"
#include "output/print/units.h"

namespace sonde::output {

namespace {

using artifact::Column;
using Kind = artifact::Layout::Kind;
using Origin = Profile::Origin;

// 0 unless every probe that the script has on an event is a profile probe of one rate.
uint64_t period_of(const artifact::Artifact& artifact) {
  std::set<uint64_t> periods;
  for (const artifact::Program& program : artifact.programs) {
    if (program.is_internal || traits(program.hook).runs_once || program.hook == artifact::Hook::kInterval)
      continue;
    for (const uint32_t index : program.sites) {
      const artifact::Site& site = artifact.sites[index];
      const uint64_t period = site.frequency != 0 ? kSecond / site.frequency : site.period;
      periods.insert(program.hook == artifact::Hook::kProfile ? period : 0);
    }
  }
  return periods.size() == 1 ? *periods.begin() : 0;
}

// How many of a kernel stack's innermost frames are those of the probe that took it, and of the way into
// that.
size_t count_own_frames(std::span<const StackFrame> frames, const artifact::Artifact& artifact) {
  constexpr std::string_view kProgram = "bpf_prog_";
  constexpr size_t kTagLength = 17;  // with the underscore after it
  static constexpr auto kTracing = std::to_array<std::string_view>(
      {"bpf_prog_*", "bpf_get_stack*", "__bpf_get_stack", "bpf_trace_run*", "__bpf_trace_*", "__traceiter_*",
       "trace_call_bpf*", "perf_trace_*", "bpf_trampoline_*"});
  const auto is_tracing = [](std::string_view name) {
    return std::ranges::any_of(kTracing,
                               [&](std::string_view pattern) { return wildcard_match(pattern, name); });
  };
  size_t count = 0;
  bool is_own = false;
  for (; count < frames.size() && frames[count].symbol != nullptr && is_tracing(frames[count].symbol->name);
       ++count) {
    const std::string_view name = frames[count].symbol->name;
    const std::string_view rest = name.starts_with(kProgram) ? slice(name, kProgram.size() + kTagLength) : "";
    is_own |= !rest.empty() && std::ranges::any_of(artifact.programs, [&](const artifact::Program& program) {
      return program.symbol.starts_with(rest);
    });
  }
  // A sample may well fall in another tracer's program.
  return count == 0 || is_own || period_of(artifact) == 0 ? count : 0;
}

// Until its exec has replaced it, the process of -c is a copy of the tracer.
bool is_starting_command(std::span<const StackFrame> frames) {
  static const std::string tracer = real_path("/proc/self/exe");
  return !frames.empty() && frames[0].symbol != nullptr && frames[0].symbol->name == "execve" &&
         std::ranges::any_of(frames, [](const StackFrame& frame) { return frame.symbol->module == tracer; });
}

std::vector<Profile::Measure> measures_of(const artifact::Artifact& artifact) {
  std::vector<Profile::Measure> measures;
  for (const artifact::Map& map : artifact.maps) {
    if (!is_profile(map)) continue;
    if (const std::string unit(unit_of(map, nullptr)); map.columns.empty())
      measures.push_back({.name = map.name, .unit = unit.empty() ? "count" : unit});
    for (const Column& column : map.columns) {
      const std::string name = column.name.empty() ? map.name : map.name + '.' + column.name;
      const std::string unit(unit_of(map, &column));
      measures.push_back({.name = name,
                          .unit = presentation_of(column).counts_events ? "count" : unit,
                          .is_main = &column == map.columns.data()});
    }
  }
  return measures;
}

std::string printable(std::string_view text) {
  if (!has_controls(text)) return std::string(text);
  Buffer escaped;
  put_escaped(escaped, text);
  return escaped.str();
}

// Frames without names merge by the start of their function, instead of splitting the graph by address. In
// folded stacks, which programs read, they merge by their file.
std::string name_of(const StackFrame& frame, Format format) {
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
  if (module.empty()) return "[unknown]";
  if (frame.symbol->address_in_file == 0 || format == Format::kFolded)
    return fmt::format("[{}]", base_name(module));
  return fmt::format("[{}+{:#x}]", base_name(module), frame.symbol->address_in_file - frame.symbol->offset);
}

}  // namespace

bool is_profile(const artifact::Map& map) {
  return has_stack_key(map) && (!map.columns.empty() || map.value.kind == Kind::kInteger);
}

ProfileSink::Source::Source(const artifact::Map& map, size_t its_first_measure)
    : first_measure(its_first_measure), by_stack([&] {
        const artifact::Layout word{
            .kind = Kind::kInteger, .size = sizeof(uint64_t), .is_signed = map.value.is_signed};
        return artifact::Map{.has_key = true,
                             .tables = {{.key = word}},
                             .columns = map.columns,
                             .value = word,
                             .is_accumulator = true};
      }()) {}

ProfileSink::ProfileSink(const Options& options, const artifact::Artifact& artifact, Names& names,
                         Writer& out, Writer& err)
    : TextSink(options, artifact, names, err, err),
      options_(options),
      file_(&out),
      profile_(measures_of(artifact)),
      start_(wall_time()) {
  size_t measure = 0;
  for (const artifact::Map& map : artifact.maps) {
    if (!is_profile(map)) continue;
    sources_.try_emplace(map.name, map, measure);
    measure += std::max<size_t>(map.columns.size(), 1);
  }
}

uint32_t ProfileSink::frame(Origin origin, std::string_view name) {
  return profile_.frame(origin, name.empty() ? "[empty]" : printable(name));
}

// pprof has fields for the source. In the other formats it is part of the names.
void ProfileSink::add_frame(std::vector<uint32_t>& stack, Origin origin, const StackFrame& added) {
  if (added.source.empty()) {
    stack.push_back(frame(origin, name_of(added, options_.format)));
  } else if (options_.format == Format::kPprof) {
    host::SourceFrames source;
    for (const host::SourceFrame& each : added.source)
      source.push_back({printable(each.inlined_function), printable(each.file), each.line});
    stack.push_back(profile_.frame(origin, printable(name_of(added, options_.format)), source));
  } else {
    stack.push_back(frame(origin, name_of(added, options_.format) + source_suffix(added.source.back())));
    for (size_t i = added.inlined().size(); i-- > 0;) {
      const host::SourceFrame& inlined = added.source[i];
      stack.push_back(
          frame(origin, std::string(kInlinedLabel) + inlined.inlined_function + source_suffix(inlined)));
    }
  }
}

void ProfileSink::add_frames(std::vector<uint32_t>& stack, Value value) {
  const Origin origin = value.kind() == Kind::kKernelStack ? Origin::kKernel : Origin::kUser;
  const bool has_source = options_.format == Format::kPprof || values().artifact().config.show_debug_info;
  const std::vector<StackFrame>& frames =
      values().frames().of(value, has_source ? StackDetail::kSource : StackDetail::kSymbols);
  if (options_.command && is_starting_command(frames)) return;
  const size_t own = origin == Origin::kKernel ? count_own_frames(frames, values().artifact()) : 0;
  for (size_t i = frames.size(); i-- > own;) {
    const size_t first = stack.size();
    add_frame(stack, origin, frames[i]);
    const Symbol* const symbol = frames[i].symbol;
    if (symbol == nullptr || origin != Origin::kUser) continue;
    for (const uint32_t added : std::span(stack).subspan(first))
      profile_.place(
          added, {symbol->language, printable(symbol->module), symbol->build_id, symbol->address_in_file});
  }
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
  source.divisor = divisor;
  Snapshot latest(source.by_stack);
  const Rows rows(snapshot, values(), top);
  for (size_t row = 0; row < rows.size(); ++row) {
    const std::vector<uint32_t> stack = stack_of(rows.map(), rows.key(row));
    const uint64_t index =
        stacks_.insert(0, {reinterpret_cast<const char*>(stack.data()), stack.size() * sizeof(uint32_t)});
    if (rows.map().columns.empty()) {
      latest.add_row(0, std::string(sizeof(abi::KeyTag), '\0').append(bytes_of(index)),
                     bytes_of(rows.value(row).bits()));
    } else {
      rows.add_to(latest, row, bytes_of(index));
    }
  }
  values().frames().forget();
  source.latest.insert_or_assign(snapshot.interval, std::move(latest));
  // Probes on several CPUs may print their generations a little out of order.
  constexpr size_t kOpenGenerations = 8;
  if (source.latest.size() > kOpenGenerations)
    source.total.merge(source.latest.extract(source.latest.begin()).mapped());
}

void ProfileSink::add_to_profile(Source& source) {
  for (const auto& [generation, rows] : std::exchange(source.latest, {})) source.total.merge(rows);
  const artifact::Map& map = source.by_stack;
  for (size_t i = 0; source.divisor > 1 && i < std::max<size_t>(map.columns.size(), 1); ++i)
    profile_.forget_unit(source.first_measure + i);
  for (size_t row = 0; row < source.total.size(); ++row) {
    const std::string_view frames = stacks_.key(read_as<uint64_t>(source.total.key(row)));
    std::vector<uint32_t> stack(frames.size() / sizeof(uint32_t));
    std::memcpy(stack.data(), frames.data(), frames.size());
    auto weight = profile_.weights_of(stack).subspan(source.first_measure).begin();
    const auto put = [&](Wide value) { *weight++ = static_cast<int64_t>(divide(value, source.divisor)); };
    if (map.columns.empty()) put(widen(read_as<uint64_t>(source.total.value(row)), map.value.is_signed));
    for (const Column& column : map.columns) put(Aggregate(source.total, row, column).weight());
  }
}

Result<> ProfileSink::finish() {
  for (auto& [name, source] : sources_) add_to_profile(source);
  out().flush();
  const Recording recording{
      .script = options_.title,
      .target = options_.command.value_or(options_.pid == 0 ? "" : fmt::format("process {}", options_.pid)),
      .start = start_,
      .duration = wall_time() - start_,
      .period = period_of(values().artifact())};
  if (options_.format == Format::kPprof) {
    TRY(put_pprof(file_->buffer(), profile_, recording));
  } else if (options_.format == Format::kFlamegraph) {
    put_flame_graph(file_->buffer(), profile_, recording);
  } else {
    put_folded(file_->buffer(), profile_);
  }
  file_->flush();
  return file_->status();
}

}  // namespace sonde::output
