// The spans that are not described by the families of their halves.
#include <algorithm>
#include "arch/arch.h"
#include "providers/declarations.h"
#include "providers/family.h"
#include "providers/kernel/syscall_events.h"
#include "providers/registers.h"

namespace sonde::providers {
namespace {

using artifact::Hook;

Outcome<> describe_syscall_span(const Match& match, const Needs& needs, const Environment& env,
                                Context& context) {
  const auto place_of = [&](const Place& place) {
    return match.hook == Hook::kTracepoint ? place : raw_syscall_place(match.hook, place);
  };
  if (match.site.symbol.starts_with(sites::kExitPrefix)) {
    context.retval = {.name = "retval",
                      .type = env.integer(8, true),
                      .place = place_of({.offset = kFirstSyscallWord, .is_signed = true})};
    return {};
  }
  TRY(kTracepoint.describe(match, needs, env, context));
  if (!needs.numbered) return {};
  // The registers hold six arguments for any syscall, but a record has only those that it takes.
  // A wildcard's formats take long to read, so only those are read whose calls take the memory away.
  std::vector<uint8_t> levels;
  if (match.hook == Hook::kTracepoint || match.site.symbol.contains(kExec)) {
    const host::TracepointFormat& format =
        *TRY(env.host.tracepoint_format(match.site.target, match.site.symbol));
    for (const host::TracepointFormat::Field& field : format.fields) {
      if (field.size == sizeof(uint64_t)) levels.push_back(const_levels(field.type));
    }
  }
  if (match.hook != Hook::kTracepoint) levels.resize(arch::kSyscallArguments.size());
  for (uint32_t i = 0; i < levels.size(); ++i) {
    context.numbered.push_back(
        plain_argument(fmt::format("arg{}", i), place_of({.offset = kFirstSyscallWord + (i * 8)}), env));
    context.numbered.back().const_levels = levels[i];
  }
  return {};
}

// Whatever the body needs, the span itself needs the tasks.
Outcome<> describe_off_cpu(const Match& match, const Needs& /*needs*/, const Environment& env,
                           Context& context) {
  return kRawTracepoint.describe(match, {.all_fields = true, .numbered = true}, env, context);
}

}  // namespace

const Provider kSyscallSpan{
    .describe = describe_syscall_span,
    .details = [](const Match& match, const Environment& env) { return kTracepoint.details(match, env); }};
const Provider kOffCpuSpan{.describe = describe_off_cpu};

}  // namespace sonde::providers
