#include <algorithm>

#include "providers/declarations.h"
#include "providers/family.h"
#include "providers/kernel/syscall_events.h"
#include "providers/shown_call.h"
#include "providers/user/usdt_arguments.h"

namespace sonde::providers {
namespace {

using artifact::Hook;
using artifact::Mechanism;
using Policy = artifact::Config::Policy;

Tag tag_of(Problem::Kind kind) {
  switch (kind) {
    case Problem::Kind::kMalformed:
      return "malformed-probe"_tag;
    case Problem::Kind::kUnsafe:
      return "unsafe-probe"_tag;
    case Problem::Kind::kMissing:
      return "missing-probe"_tag;
    case Problem::Kind::kUnsupported:
      break;
  }
  return "unsupported-probe"_tag;
}

void report(const Problem& problem, SourceRange range, const artifact::Config& config,
            Diagnostics& diagnostics) {
  const bool is_absence =
      problem.kind == Problem::Kind::kMissing || problem.kind == Problem::Kind::kUnsupported;
  const Policy policy = is_absence ? config.missing_probes : Policy::kError;
  // What the machine lacks is one fault, however many probes need it.
  const bool is_repeat = problem.kind == Problem::Kind::kUnsupported &&
                         std::ranges::count(diagnostics.all(), problem.message, &Diagnostic::message) != 0;
  if (policy == Policy::kAllow || is_repeat) return;
  diagnostics.add({.severity = policy == Policy::kError ? Severity::kError : Severity::kWarning,
                   .tag = tag_of(problem.kind),
                   .range = range,
                   .message = problem.message,
                   .fix = problem.help});
}

Outcome<Matches> match_request(const Request& request, sites::Environment env, Diagnostics& diagnostics) {
  const sites::AttachPoint point = TRY(sites::parse_attach_point(request.text, env.options.parameters));
  env.reads_args = needs_args(request.needs);
  env.reads_call = needs_call(request.needs);
  env.reads_by_convention = request.needs.numbered || request.needs.retval || request.needs.registers;
  env.may_be_absent = request.may_be_absent;
  std::vector<sites::Warning> warnings;
  env.warnings = &warnings;
  Outcome<Matches> matches = match_attach_point(point, env);
  for (const auto& [tag, text] : warnings)
    diagnostics.warning(tag, request.range, text.message).help(text.help);
  if (matches && request.needs.numbered) even_out_arguments(*matches);
  return matches;
}

Outcome<Context> context_of(const Match& match, bool in_span, const Needs& needs, const Environment& env) {
  Context context{.hook = match.hook,
                  .family = std::string(match.family->name),
                  .has_registers = traits(match.hook).is(Mechanism::kSampling),
                  .reads_call = needs_call(needs)};
  // A call tree takes the result as a plain word, so its sites share a program whatever they return.
  Needs described = needs;
  described.retval |= needs.shown_result;
  if (const auto describe = provider_of(match).describe) TRY(describe(match, described, env, context));
  if (in_span) context.family = sites::kSpan.name;
  return context;
}

std::vector<const Argument*> used_arguments(const std::vector<Argument>& arguments, const Needs& needs) {
  std::vector<const Argument*> used;
  for (const Argument& argument : arguments) {
    if (needs_field(needs, argument.name)) used.push_back(&argument);
  }
  return used;
}

bool same_arguments(const Context& a, const Context& b, const Needs& needs) {
  if (!a.args || !b.args) return a.args.has_value() == b.args.has_value();
  return std::ranges::equal(used_arguments(*a.args, needs), used_arguments(*b.args, needs),
                            [](const Argument* x, const Argument* y) { return *x == *y; });
}

uint64_t entry_address(const Context& context) {
  return context.function_entry ? context.function_entry->address : 0;
}

bool can_share_program(const Context& a, const Context& b, const Needs& needs) {
  return a.hook == b.hook && a.family == b.family && a.has_function == b.has_function &&
         a.uses_waypoints == b.uses_waypoints && a.scope.binary == b.scope.binary &&
         a.scope.modules == b.scope.modules && (!needs.record || a.record_size == b.record_size) &&
         (!needs.numbered || a.numbered == b.numbered) &&
         (!needs.retval || (a.retval == b.retval && a.declared_result == b.declared_result)) &&
         a.is_in_copy == b.is_in_copy && a.locals == b.locals && a.goroutine_id == b.goroutine_id &&
         entry_address(a) == entry_address(b) && (!needs_args(needs) || same_arguments(a, b, needs));
}

void add_first_marker(Group& group, artifact::Site site, const std::vector<Argument>& arguments) {
  std::vector<Argument>& shared = group.entry_context.numbered;
  shared.resize(std::min(shared.size(), arguments.size()));
  for (size_t i = 0; i < shared.size(); ++i) {
    if (shared[i].place_at_site.empty() && shared[i].place == arguments[i].place) continue;
    shared[i].place_at_site.resize(group.entry_sites.size(), shared[i].place);
    shared[i].place_at_site.push_back(arguments[i].place);
    shared[i].why_unavailable = std::max(shared[i].why_unavailable, arguments[i].why_unavailable);
  }
  group.entry_sites.push_back(std::move(site));
}

// All the copies of two markers share two programs, wherever their arguments are.
void add_markers(std::vector<Group>& groups, Match& match, const Group& own) {
  const auto shared = std::ranges::find(
      groups, match.site.name, [](const Group& group) -> const std::string& { return group.sites[0].name; });
  Group& group = shared == groups.end() ? groups.emplace_back(own) : *shared;
  const auto lacks = [](const std::vector<artifact::Site>& sites, const artifact::Site& site) {
    return std::ranges::count(sites, site.address, &artifact::Site::address) == 0;
  };
  if (lacks(group.sites, match.site)) group.sites.push_back(std::move(match.site));
  if (lacks(group.entry_sites, match.entry->site))
    add_first_marker(group, std::move(match.entry->site), own.entry_context.numbered);
}

Outcome<std::vector<Group>> group_matches(Matches& matches, const Needs& needs, const Environment& env) {
  std::vector<Group> groups;
  for (Match& match : matches) {
    Group own{.span_kind = match.span_kind};
    const bool is_span = match.span_kind != SpanKind::kNone;
    own.context = TRY(context_of(match, is_span, needs, env));
    if (match.entry)
      own.entry_context = TRY(context_of(*match.entry, is_span, is_span ? needs : Needs{}, env));
    if (match.entry && is_span) note_const_pointers(*match.entry, needs, env, own.entry_context);
    if (is_span && needs.shown_result)
      match.site.shown = match.entry->site.shown = shown_call(match, own.context);
    if (match.span_kind == SpanKind::kMarkers) {
      add_markers(groups, match, own);
      continue;
    }
    // An inlined copy may begin where another ends, in the same frame, so each is timed by programs of its
    // own.
    const auto shared = !traits(match.hook).has_cookie || (is_span && own.context.is_in_copy)
                            ? groups.end()
                            : std::ranges::find_if(groups, [&](const Group& group) {
                                return can_share_program(group.context, own.context, needs) &&
                                       can_share_program(group.entry_context, own.entry_context, needs);
                              });
    Group& group = shared == groups.end() ? groups.emplace_back(std::move(own)) : *shared;
    group.sites.push_back(std::move(match.site));
    if (match.entry) group.entry_sites.push_back(std::move(match.entry->site));
  }
  return groups;
}

// The limit guards against slow attaching, and against slowing the whole kernel. Syscalls behind one raw
// hook and uprobes behind one link do neither, so they count as one unless the limit was lowered.
size_t weight_of(const Matches& matches, const Environment& env) {
  if (env.config.max_probes < artifact::Config{}.max_probes) return matches.size();
  const bool may_link = matches.size() > 1 && traits(matches[0].hook).is(Mechanism::kUprobe) &&
                        (env.assumes_present() || env.host.has(host::Feature::kUprobeMulti));
  const size_t shared = std::ranges::count_if(matches, [&](const Match& match) {
    return traits(match.hook).is(Mechanism::kSyscallTable) ||
           (may_link && traits(match.hook).is(Mechanism::kUprobe));
  });
  return matches.size() - shared + std::min<size_t>(shared, 1);
}

bool check_probe_count(const std::vector<Request>& requests, const std::vector<Matches>& matches,
                       const Environment& env, Diagnostics& diagnostics) {
  const uint64_t limit = env.config.max_probes;
  size_t sites = 0;
  for (const Matches& each : matches) sites += each.size();
  if (sites <= limit) return true;
  std::vector<size_t> weights;
  size_t total = 0;
  for (const Matches& each : matches) total += weights.emplace_back(weight_of(each, env));
  if (total <= limit) return true;
  const SourceRange largest = requests[std::ranges::max_element(weights) - weights.begin()].range;
  diagnostics
      .error("too-many-probes"_tag, largest,
             fmt::format("the script has {} probes, and the limit is {}", total, limit))
      .help(fmt::format(
          "narrow the wildcards, or raise the limit: config = {{ max_probes = {} }}, or BPFTRACE_MAX_PROBES",
          total));
  return false;
}

void warn_of_kprobe_args(const Request& request, const std::vector<Group>& groups, Diagnostics& diagnostics) {
  const auto has_them = [](const Group& group) {
    return group.context.hook == Hook::kKprobe && group.context.args && !group.context.has_debug_info;
  };
  if (std::ranges::none_of(groups, has_them)) return;
  diagnostics
      .warning("probe-bridged"_tag, request.range,
               "a kprobe has no args of its own, so they are read from the registers as BTF describes them")
      .help("an fentry probe has them, and costs less");
}

// An iterator runs once, to its end, in place of the event loop.
void check_iterator_alone(const std::vector<Request>& requests, const std::vector<Matches>& matches,
                          Diagnostics& diagnostics) {
  for (size_t i = 0; i < requests.size(); ++i) {
    if (std::ranges::count(matches[i], Hook::kIterator, &Match::hook) == 0) continue;
    if (requests.size() == 1 && matches[i].size() == 1) return;
    diagnostics
        .error("iterator-not-alone"_tag, requests[i].range,
               "an iterator must be the only probe of its script")
        .help("move the other probes to another script");
    return;
  }
}

}  // namespace

std::vector<std::vector<Group>> bind(const std::vector<Request>& requests, const Options& options,
                                     const artifact::Config& config, host::Host& host,
                                     types::Catalog& catalog, Diagnostics& diagnostics) {
  const Environment env{{.options = options, .config = config, .host = host}, catalog};
  std::vector<Matches> matches(requests.size());
  std::vector<NeededMatch> all;
  for (size_t i = 0; i < requests.size(); ++i) {
    Outcome<Matches> found = match_request(requests[i], env, diagnostics);
    if (!found) report(found.error(), requests[i].range, config, diagnostics);
    matches[i] = std::move(found).value_or(Matches{});
    for (Match& match : matches[i]) {
      all.push_back({&match, &requests[i].needs});
      if (match.entry) all.push_back({match.entry.get(), &requests[i].needs});
    }
  }
  choose_syscall_hooks(all, env);
  check_iterator_alone(requests, matches, diagnostics);

  std::vector<std::vector<Group>> groups(requests.size());
  if (!check_probe_count(requests, matches, env, diagnostics)) return groups;
  for (size_t i = 0; i < requests.size(); ++i) {
    Outcome<std::vector<Group>> grouped = group_matches(matches[i], requests[i].needs, env);
    if (!grouped) report(grouped.error(), requests[i].range, config, diagnostics);
    groups[i] = std::move(grouped).value_or(std::vector<Group>{});
    warn_of_kprobe_args(requests[i], groups[i], diagnostics);
  }
  return groups;
}

}  // namespace sonde::providers
