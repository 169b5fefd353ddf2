#include <string>
#include <vector>

#include "builtins/families.h"
#include "host/host.h"
#include "lower/context/entry_memory.h"
#include "lower/context/span.h"
#include "lower/context/task.h"
#include "lower/context/thread_counters.h"
#include "lower/trees/tree_roots.h"
#include "lower/values/storage.h"
#include "lower/values/traps.h"

namespace sonde::builtins {
namespace {

Value lower_duration(Call& call) {
  if (call.e.span() == nullptr) return call.wrong_probe("span probes, such as span:syscall:write");
  return lower::as_interval(call.e.unsigned_value(call.e.span()->duration()));
}

Value lower_preempted(Call& call) {
  if (call.e.span() == nullptr || !call.e.span()->is_off_cpu()) return call.wrong_probe("span:offcpu");
  return lower::at_entry(call.e, [](Emitter& entry) { return entry.boolean(lower::is_preempted(entry)); });
}

Value lower_partial(Call& call) {
  if (call.e.span() == nullptr || !call.e.span()->is_off_cpu()) return call.wrong_probe("span:offcpu");
  return call.e.boolean(call.e.span()->is_partial());
}

Value lower_calltree(Call& call) {
  Emitter& e = call.e;
  if (e.span() == nullptr || e.span()->is_off_cpu())
    return call.wrong_probe("spans of calls and markers, such as span:syscall:write");
  if (call.is_dead) {
    const Type type = lower::TreeRoots::type(e);
    return lower::memory_value(type, lower::make_slot(e, "calltree", type));
  }
  std::vector<std::string> spans;
  for (const Value& span : call.arguments)
    spans.push_back(span.text.starts_with("span:") ? span.text : "span:" + span.text);
  return e.span()->trees().tree(e, spans, call.ranges);
}

Value lower_at_entry(Call& call) {
  if (call.e.span() == nullptr) return call.wrong_probe("span probes, such as span:syscall:write");
  Value pointer = call[0];
  if (!pointer.entry || pointer.entry->depth > 0) {
    return call.wrong_argument(0, "an argument of the call", "write at_entry(arg0) or at_entry(args.NAME)");
  }
  pointer.entry->levels = lower::kDeepestEntryCopy;
  pointer.entry->is_demanded = true;
  return pointer;
}

Value lower_counter(Call& call) {
  Emitter& e = call.e;
  const std::string& event = call[0].text;
  if (e.span() == nullptr || e.span()->is_off_cpu())
    return call.wrong_probe("spans of syscalls and functions");
  if (const Result<> usable = e.unit.host.check_counter(event); !usable && !e.is_portable()) {
    e.error("counter-unavailable"_tag, call.ranges[0], usable.error().message).help(usable.error().help);
    return e.unknown();
  }
  e.unit.inference.learn(e.unit.inference.reads_counters);
  const Word count = lower::count_over_span(e, event);
  if (e.unit.artifact.perf_counters.size() > lower::kMostPerfCounters) {
    return call.wrong_argument(0,
                               fmt::format("one of at most {} different events", lower::kMostPerfCounters));
  }
  return e.unsigned_value(count);
}

}  // namespace

Family span_family() {
  const Parameter event = param::required("event", Accepts::kConstantString);
  return {
      "Spans",
      {
          {.name = "duration",
           .result = "uint64",
           .flags = kPure | kExtension,
           .help = "The nanoseconds that a span took.",
           .lower = lower_duration},
          {.name = "preempted",
           .result = "bool",
           .flags = kPure | kExtension,
           .help = "In `span:offcpu`: the thread was still runnable, and waited only for a CPU.",
           .lower = lower_preempted},
          {.name = "partial",
           .result = "bool",
           .flags = kPure | kExtension,
           .help = "In `span:offcpu`: the wait began before the trace or outlasts it, so `duration` is only "
                   "a part of it.",
           .lower = lower_partial},
          {.name = "calltree",
           .parameters = {{.name = "span",
                           .accepts = Accepts::kConstantString,
                           .advice = R"(name the calls in quotes, as in calltree("syscall:*", "offcpu"))"},
                          param::rest("span", Accepts::kConstantString)},
           .result = "printable",
           .flags = kPure | kExtension,
           .need = Need::kShownResult,
           .help = "In a span: [its call and those within it](calls.md#call-trees) that these spans match, "
                   "with results and durations. They are written without `span:`.",
           .lower = lower_calltree},
          {.name = "at_entry",
           .parameters = {param::required("argument", Accepts::kAddress)},
           .result = "the same pointer",
           .flags = kPure | kExtension,
           .help = "In a span, marks an argument so that what it points to is read as it was at the entry, "
                   "as for a pointer to `const`.",
           .lower = lower_at_entry},
          {.name = "counter",
           .parameters = {event},
           .result = "uint64",
           .flags = kPure | kExtension,
           .help = "How far a perf event advanced during a span, for this thread alone.",
           .lower = lower_counter},
          {.name = "has_counter",
           .parameters = {event},
           .result = "bool",
           .flags = kPure | kExtension,
           .help = "Whether this machine can count the event; a constant, for `if comptime`.",
           .lower =
               [](Call& call) {
                 return call.e.boolean(call.e.unit.host.check_counter(call[0].text).has_value());
               }},
      }};
}

}  // namespace sonde::builtins
