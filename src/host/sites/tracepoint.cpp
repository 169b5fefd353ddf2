#include <algorithm>

#include "arch/syscalls.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/sites/kernel_functions.h"
#include "host/sites/matcher.h"
#include "host/sites/syscall_events.h"

namespace sonde::sites {
namespace {

using Names = std::vector<std::string>;

Match tracepoint_match(const std::string& subsystem, const std::string& event) {
  return {
      .hook = artifact::Hook::kTracepoint,
      .site = {
          .name = fmt::format("tracepoint:{}:{}", subsystem, event), .target = subsystem, .symbol = event}};
}

Outcome<Matches> tracepoints_matching(const std::string& subsystems, const std::string& events,
                                      host::Host& host) {
  Matches matches;
  for (const std::string& subsystem : TRY(host.tracepoint_subsystems())) {
    // The events of "ftrace" are the tracer's own records, and take no programs.
    if (!wildcard_match(subsystems, subsystem) || subsystem == "ftrace") continue;
    for (const std::string& event : TRY(host.tracepoint_events(subsystem))) {
      if (wildcard_match(events, event)) matches.push_back(tracepoint_match(subsystem, event));
    }
  }
  return matches;
}

// The syscall event that a newcomer means by "openat", "sys_openat" or "sys_enter_fstat".
std::string syscall_event_for(std::string_view event) {
  const std::string_view prefix = event.starts_with(kExitPrefix) ? kExitPrefix : kEnterPrefix;
  for (const std::string_view start : {prefix, std::string_view("sys_")}) {
    if (event.starts_with(start)) event.remove_prefix(start.size());
  }
  return fmt::format("{}{}", prefix, arch::syscall_event_name(event));
}

std::string suggest_tracepoint(const std::string& subsystem, const std::string& event,
                               const Environment& env) {
  if (!env.explains_absence()) return {};
  host::Host& host = env.host;
  const Names subsystems = host.tracepoint_subsystems().value_or(Names{});
  const bool is_known = std::ranges::count(subsystems, subsystem) != 0;
  if (!is_known) {
    std::string help =
        suggest_module("__tracepoint_" + event, has_wildcard(subsystem) ? event : subsystem, host);
    if (!help.empty()) return help;
  }
  const std::string meant = is_known ? subsystem : nearest(subsystem, subsystems);
  const auto offer = [](const std::string& group, const std::string& name) {
    return fmt::format("did you mean 'tracepoint:{}:{}'?", group, name);
  };
  if (!meant.empty()) {
    const Names events = host.tracepoint_events(meant).value_or(Names{});
    for (const std::string& name : {event, syscall_event_for(event), fmt::format("{}_{}", meant, event)}) {
      if (std::ranges::any_of(events, [&](const std::string& each) { return wildcard_match(name, each); })) {
        return offer(meant, name);
      }
    }
    if (const std::string name = nearest(event, events); !name.empty()) return offer(meant, name);
  }
  if (!has_wildcard(event)) {
    const Matches elsewhere = tracepoints_matching("*", event, host).value_or(Matches{});
    if (!elsewhere.empty()) return offer(elsewhere[0].site.target, event);
  }
  if (is_known || has_wildcard(subsystem))
    return fmt::format("sonde -l 'tracepoint:{}:*' lists the events", subsystem);
  return fmt::format("there is no subsystem '{}'; if it is a module's, load the module first", subsystem);
}

// Whether to take an event on trust. Its body must use no field, since only its format has their types.
bool may_assume(const Error& error, const Environment& env) {
  if (env.reads_args || env.is_listing) return false;
  if (error.code == ENOENT) {
    return env.options.portable && env.config.missing_probes != artifact::Config::Policy::kError;
  }
  // Without privileges a script can still be checked, and the runtime says what is missing.
  return env.assumes_present() || !env.host.has(host::Feature::kPrivileges);
}

Outcome<Matches> match_tracepoint(std::span<const std::string> parts, const Environment& env) {
  if (parts.size() == 1 && !has_wildcard(parts[0])) {
    const Matches named = tracepoints_matching("*", parts[0], env.host).value_or(Matches{});
    return malformed("a tracepoint needs a subsystem and an event",
                     named.empty() ? "" : fmt::format("did you mean '{}'?", named[0].site.name));
  }
  const std::string subsystem = parts.size() == 1 ? "*" : parts[0];
  const std::string& event = parts.back();
  if (subsystem.empty() || event.empty()) return malformed("a tracepoint needs a subsystem and an event");
  if (has_wildcard(subsystem) || has_wildcard(event)) {
    Matches matches = TRY(tracepoints_matching(subsystem, event, env.host));
    if (!matches.empty()) return matches;
    return missing(fmt::format("no tracepoint matches {}:{}", subsystem, event),
                   suggest_tracepoint(subsystem, event, env));
  }
  const Result<uint64_t> id = env.host.tracepoint_id(subsystem, event);
  if (id || may_assume(id.error(), env)) return Matches{tracepoint_match(subsystem, event)};
  if (id.error().code != ENOENT) return std::unexpected(id.error());
  return missing(id.error().message, suggest_tracepoint(subsystem, event, env));
}

}  // namespace

const Family kTracepoint{.name = "tracepoint",
                         .aliases = "t",
                         .summary = "At a named event of the kernel, whose fields are in `args`.",
                         .usage = "tracepoint:SUBSYSTEM:EVENT, such as tracepoint:syscalls:sys_enter_openat",
                         .search = "*:{}",
                         .min_parts = 1,
                         .max_parts = 2,
                         .match = match_tracepoint};

}  // namespace sonde::sites
