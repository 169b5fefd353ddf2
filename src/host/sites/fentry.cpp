// fentry and fexit.

#include <bpf/btf.h>

#include <algorithm>

#include "base/text.h"
#include "host/sites/kernel_functions.h"
#include "host/sites/kernel_types.h"
#include "host/sites/matcher.h"

namespace sonde::sites {
namespace {

using artifact::Hook;

constexpr std::string_view kBpfTarget = "bpf";
// BTF has one prototype for a name in each module, and the kernel takes the first function that has the name.
constexpr const char* kKprobeReachesAll = "a kprobe goes on every function of a name";

std::string_view family_of(Hook hook) { return hook == Hook::kFentry ? "fentry" : "fexit"; }

Match fentry_match(Hook hook, const KernelType& function) {
  return {.hook = hook,
          .site = {.name = fmt::format("{}:{}:{}", family_of(hook), function.module, function.name),
                   .target = function.target(),
                   .symbol = std::string(function.name)}};
}

// Why a BPF trampoline cannot call the function; empty if it can.
std::string_view unsuitable_prototype(const KernelType& function, int64_t max_words) {
  const btf* types = function.types;
  const btf_type* prototype = btf__type_by_id(types, btf__type_by_id(types, function.id)->type);
  const int result = btf__resolve_type(types, prototype->type);
  if (result > 0 && btf_is_composite(btf__type_by_id(types, result))) return "returns a struct";
  int64_t words = 0;
  for (const btf_param& parameter : std::span(btf_params(prototype), btf_vlen(prototype))) {
    if (parameter.type == 0) return "takes a variable number of arguments";
    const int64_t size = btf__resolve_size(types, parameter.type);
    if (size <= 0 || size > 16) return "takes a large struct by value";
    words += (size + 7) / 8;
  }
  return words > max_words ? "has too many arguments" : "";
}

Outcome<Matches> match_bpf_programs(Hook hook, std::span<const std::string> parts, const Environment& env) {
  const std::string id = parts.size() == 2 ? parts[0] : "*";
  if (!has_wildcard(id)) TRY(parse_count(id, "program id"));
  TRY(env.host.require(host::Feature::kPrivileges));
  Matches matches;
  for (const auto& [program, name] : env.host.bpf_functions()) {
    if (!wildcard_match(id, std::to_string(program)) || !wildcard_match(parts.back(), name)) continue;
    matches.push_back({.hook = hook,
                       .site = {.name = fmt::format("{}:bpf:{}:{}", family_of(hook), program, name),
                                .target = std::string(kBpfTarget),
                                .symbol = name,
                                .bpf_program = program}});
  }
  if (!matches.empty()) return matches;
  return missing(fmt::format("no loaded BPF program matches '{}'", join_parts(parts)),
                 "sonde -l 'fentry:bpf:*' lists those that have BTF");
}

// One program that does not load would fail the script, so this keeps to what every kernel takes.
Outcome<Matches> match_fentry_pattern(Hook hook, const std::string& module, const std::string& pattern,
                                      const Environment& env) {
  constexpr int64_t kWordsInRegisters = 6;
  const std::vector<host::KernelSymbol>& traceable = *TRY(env.host.traceable_functions());
  Matches matches;
  std::vector<std::string> shared_names;
  for (const KernelType& function :
       TRY(find_kernel_types(module.empty() ? "*" : module, BTF_KIND_FUNC, pattern, env.host))) {
    const auto named = std::ranges::equal_range(traceable, function.name, {}, &host::KernelSymbol::name);
    const auto listed = std::ranges::find(named, function.module, &host::KernelSymbol::home);
    if (listed == named.end() || is_unsafe_in_wildcard(function.name) ||
        !unsuitable_prototype(function, kWordsInRegisters).empty())
      continue;
    if (listed->copies > 1) {
      shared_names.emplace_back(function.name);
    } else {
      matches.push_back(fentry_match(hook, function));
    }
  }
  if (!shared_names.empty()) {
    constexpr size_t kMostNames = 4;
    const std::string message =
        fmt::format("{} cannot tell apart several functions of the same name, and leaves out {}",
                    family_of(hook), comma_separated(shared_names, kMostNames));
    env.warn(message, kKprobeReachesAll);
    if (matches.empty()) return missing(fmt::format("nothing else matches '{}'", pattern));
  }
  if (matches.empty()) return untraceable_function(module, pattern, env);
  return matches;
}

Outcome<Match> match_in_btf(Hook hook, const KernelType& function) {
  constexpr int64_t kMostWords = 12;
  const std::string_view why = unsuitable_prototype(function, kMostWords);
  if (why.empty()) return fentry_match(hook, function);
  return missing(fmt::format("{} cannot attach to {}, which {}", family_of(hook), function.name, why),
                 "use a kprobe instead");
}

Outcome<Match> match_namesake(Hook hook, const host::KernelSymbol& function, const Environment& env) {
  if (function.copies > 1) {
    return missing(fmt::format("{} functions of {} have the name '{}', and {} can reach only one of them",
                               function.copies, function.home(), function.name, family_of(hook)),
                   kKprobeReachesAll);
  }
  const auto found = find_kernel_types(function.home(), BTF_KIND_FUNC, function.name, env.host);
  if (found && !found->empty()) return match_in_btf(hook, found->front());
  return missing(fmt::format("several functions have the name '{}', and BTF does not describe the one in {}",
                             function.name, function.home()),
                 "name the module of another, or use a kprobe");
}

Outcome<Matches> match_fentry_function(Hook hook, const std::string& module, const std::string& name,
                                       const Environment& env) {
  if (is_called_by_trampolines(name) && !env.options.unsafe && !env.is_listing) {
    return needs_unsafe(fmt::format("every {} probe runs through {}, so one on it could crash the kernel",
                                    family_of(hook), name),
                        "use a kprobe, or pass --unsafe");
  }
  Matches matches;
  for (const host::KernelSymbol& function : namesakes_of(module, name, env.host)) {
    Outcome<Match> match = match_namesake(hook, function, env);
    // A script for another machine is judged there.
    if (!match && !env.assumes_present()) return std::unexpected(match.error());
    if (match) matches.push_back(*std::move(match));
  }
  if (!matches.empty()) return matches;
  const auto found = find_kernel_types(module.empty() ? "*" : module, BTF_KIND_FUNC, name, env.host);
  const bool is_described = found && !found->empty();
  if (is_described && (env.assumes_present() || env.host.is_traceable(name, module).value_or(true)))
    return Matches{TRY(match_in_btf(hook, found->front()))};
  for (const std::string& successor : successors_of(module, name, Clones::kUnreachable, env)) {
    matches = TRY(match_fentry_function(hook, module, successor, env));
    for (Match& match : matches)
      match.site.name.resize(match.site.name.size() - successor.size() + name.size());
    return matches;
  }
  if (env.assumes_present())
    return Matches{fentry_match(hook, {.module = module.empty() ? kVmlinux : module, .name = name})};
  if (!found) return std::unexpected(found.error());
  if (!TRY(env.host.is_traceable(name, module))) return untraceable_function(module, name, env);
  return missing(fmt::format("BTF does not describe the function '{}'", name), "use a kprobe instead");
}

template <Hook kHook>
Outcome<Matches> match_fentry(std::span<const std::string> parts, const Environment& env) {
  const bool is_bpf = parts.size() > 1 && parts[0] == kBpfTarget;
  if (parts.size() == 3 && !is_bpf)
    return malformed(fmt::format("this {} probe has too many parts", family_of(kHook)));
  if (parts.back().contains('+'))
    return malformed(fmt::format("an {} probe cannot have an offset", family_of(kHook)),
                     "use a kprobe for that");
  TRY(env.require(host::Feature::kFentry));
  if (is_bpf) return match_bpf_programs(kHook, parts.subspan(1), env);
  const std::string module = parts.size() == 2 ? parts[0] : "";
  // A name alone is looked up in BTF, which has some that the kernel refuses.
  if (env.is_listing && !has_wildcard(join_parts(parts)) &&
      !TRY(env.host.Host::is_traceable(parts.back(), module)))
    return untraceable_function(module, parts.back(), env);
  if (has_wildcard(parts.back())) return match_fentry_pattern(kHook, module, parts.back(), env);
  return match_fentry_function(kHook, module, parts.back(), env);
}

}  // namespace

const Family kFentry{
    .name = "fentry",
    .aliases = "f kfunc",
    .summary = "At the entry of a kernel function, with typed `args`. It is the cheapest probe on one.",
    .usage = "fentry:FUNCTION, fentry:MODULE:FUNCTION or fentry:bpf:PROGRAM",
    .search = "{}",
    .min_parts = 1,
    .max_parts = 3,
    .match = match_fentry<Hook::kFentry>};

const Family kFexit{.name = "fexit",
                    .aliases = "fr kretfunc",
                    .summary = "At the return of a kernel function, with typed `args` and `retval`.",
                    .usage = "fexit:FUNCTION, fexit:MODULE:FUNCTION or fexit:bpf:PROGRAM",
                    .min_parts = 1,
                    .max_parts = 3,
                    .match = match_fentry<Hook::kFexit>};

}  // namespace sonde::sites
