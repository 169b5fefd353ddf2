#include "providers/family.h"
#include "providers/kernel/syscall_events.h"
#include "providers/kernel/tracepoint_fields.h"

namespace sonde::providers {
namespace {

Outcome<> describe_tracepoint(const Match& match, const Needs& needs, const Environment& env,
                              Context& context) {
  context.args.emplace();
  if (!needs_args(needs)) return {};
  const host::TracepointFormat& format =
      *TRY(env.host.tracepoint_format(match.site.target, match.site.symbol));
  const bool is_syscall = match.site.target == sites::kSyscallSubsystem;
  context.record_size = format.record_size;
  for (const host::TracepointFormat::Field& field : format.fields) {
    // These copy what an argument points to. Only new kernels have them, and raw hooks never do.
    const bool is_copy = is_syscall && field.storage != host::TracepointFormat::Field::Storage::kInline;
    if (is_copy && !needs.record && !needs.fields.contains(field.name)) continue;
    if (!needs_field(needs, field.name)) {
      // Its name alone, for suggestions.
      context.args->push_back({.name = field.name,
                               .type = env.catalog.table().unknown(),
                               .place = {.kind = Place::Kind::kUnavailable}});
      continue;
    }
    Argument& argument = context.args->emplace_back(field_argument(field, is_syscall, env));
    if (match.hook != artifact::Hook::kTracepoint)
      argument.place = raw_syscall_place(match.hook, argument.place);
  }
  for (const std::string name : {"common_type", "common_flags", "common_preempt_count", "common_pid"}) {
    if (!needs.fields.contains(name)) continue;
    context.args->push_back(
        {.name = name,
         .type = env.integer(4, true),
         .place = {.kind = Place::Kind::kUnavailable},
         .why_unavailable = "BPF cannot read the common fields of a tracepoint; for common_pid use tid"});
  }
  return {};
}

std::vector<std::string> tracepoint_details(const Match& match, const Environment& env) {
  std::vector<std::string> lines;
  if (const auto format = env.host.tracepoint_format(match.site.target, match.site.symbol)) {
    for (const host::TracepointFormat::Field& field : (*format)->fields)
      lines.push_back(field_declaration(field));
  }
  return lines;
}

}  // namespace

const Provider kTracepoint{.describe = describe_tracepoint, .details = tracepoint_details};

}  // namespace sonde::providers
