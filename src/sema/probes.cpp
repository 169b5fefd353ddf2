#include "sema/probes.h"

#include <regex.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <tuple>

#include "ast/parse.h"
#include "base/text.h"
#include "host/sites/syscall_events.h"
#include "lower/context/program.h"
#include "lower/context/span.h"
#include "lower/context/task.h"
#include "lower/trees/inner_calls.h"
#include "lower/trees/tree_roots.h"
#include "providers/family.h"
#include "sema/evaluator.h"
#include "sema/needs.h"

namespace sonde::sema {
namespace {

using artifact::Hook;
using providers::SpanKind;

bool runs_in_mode(const std::string& attach_point, Options::Mode mode) {
  if (attach_point.starts_with("test:")) return mode == Options::Mode::kTest;
  if (attach_point.starts_with("bench:")) return mode == Options::Mode::kBench;
  const bool is_special =
      attach_point == "begin" || attach_point == "end" || attach_point == "BEGIN" || attach_point == "END";
  return is_special || mode == Options::Mode::kTrace;
}

void erase_sites(providers::Group& group, const std::function<bool(const artifact::Site&)>& is_unwanted) {
  for (size_t i = group.sites.size(); i-- > 0;) {
    if (!is_unwanted(group.sites[i])) continue;
    group.sites.erase(group.sites.begin() + static_cast<ptrdiff_t>(i));
    if (!group.entry_sites.empty() && group.span_kind != SpanKind::kMarkers)
      group.entry_sites.erase(group.entry_sites.begin() + static_cast<ptrdiff_t>(i));
  }
}

// A call is in a tree once, however many of its spans match it.
void tidy_trees(std::vector<BoundProbe>& all) {
  std::set<std::tuple<uint32_t, std::string, uint64_t>> seen;
  for (BoundProbe& bound : all) {
    if (!bound.tree) continue;
    erase_sites(bound.group, [&](const artifact::Site& site) {
      return sites::is_syscall_of_probes(site) ||
             !seen.emplace(bound.tree->number, site.name, site.address).second;
    });
  }
  std::erase_if(all, [](const BoundProbe& bound) { return bound.group.sites.empty(); });
}

void filter_sites(std::vector<BoundProbe>& all, const std::string& pattern, Diagnostics& diagnostics) {
  regex_t compiled{};
  const bool is_valid = regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0;
  const std::unique_ptr<regex_t, void (*)(regex_t*)> regex(is_valid ? &compiled : nullptr, regfree);
  bool has_match = false;
  for (BoundProbe& bound : all) {
    providers::Group& group = bound.group;
    if (!is_valid || bound.tree || group.context.hook == Hook::kBegin || group.context.hook == Hook::kEnd)
      continue;
    erase_sites(group, [&](const artifact::Site& site) {
      return regexec(regex.get(), site.name.c_str(), 0, nullptr, 0) != 0;
    });
    has_match |= !group.sites.empty();
  }
  std::erase_if(all, [](const BoundProbe& bound) { return bound.group.sites.empty(); });
  if (has_match) return;
  diagnostics
      .error("probe-filter"_tag, {},
             fmt::format("--probe-filter '{}' {}", pattern,
                         is_valid ? "matches no probe" : "is not a regular expression"))
      .help("list the script's probes with -l");
}

// Unlike a division, a test cannot raise a warning.
bool is_test(ast::BinaryOp op) {
  using enum ast::BinaryOp;
  return op == kEqual || op == kNotEqual || op == kLess || op == kLessEqual || op == kGreater ||
         op == kGreaterEqual || op == kAnd || op == kOr;
}

// Whether it is the same at a span's entry and return, and safe to evaluate at both.
bool is_about_the_thread(const Script& script, const ast::Node& node) {
  if (const auto* word = node.as<ast::Identifier>()) {
    const builtins::Builtin* builtin = builtins::find(word->name);
    return builtin != nullptr && builtin->has(builtins::kSameThroughSpan) &&
           !script.macros.contains(word->name);
  }
  if (node.as<ast::Integer>() != nullptr || node.as<ast::Parameter>() != nullptr) return true;
  const auto* binary = node.as<ast::Binary>();
  return binary != nullptr && is_test(binary->op) && is_about_the_thread(script, *binary->left) &&
         is_about_the_thread(script, *binary->right);
}

void split_conjunction(ast::NodeRef node, std::vector<ast::NodeRef>& terms) {
  if (node == nullptr) return;
  const auto* binary = node->as<ast::Binary>();
  if (binary == nullptr || binary->op != ast::BinaryOp::kAnd) {
    terms.push_back(node);
    return;
  }
  split_conjunction(binary->left, terms);
  split_conjunction(binary->right, terms);
}

// A span's predicate. Its first terms are about the thread and come before anything is saved, so that other
// processes pay almost nothing.
struct SpanPredicate {
  SpanPredicate(const Script& script, const ast::Probe& probe) {
    split_conjunction(probe.predicate, all);
    early =
        std::ranges::find_if_not(all, [&](ast::NodeRef term) { return is_about_the_thread(script, *term); }) -
        all.begin();
  }

  std::vector<ast::NodeRef> all;
  size_t early = 0;
};

void filter_thread(Script& script, Emitter& e, const SpanPredicate& predicate, uint32_t instance) {
  for (size_t i = 0; i < predicate.early; ++i) Evaluator(script, e, instance).leave_unless(*predicate.all[i]);
}

void finish_span(Script& script, lower::SpanPair& pair, Emitter& exit, std::span<const ast::NodeRef> terms,
                 const ast::Node& body, uint32_t instance) {
  Evaluator evaluator(script, exit, instance);
  for (const ast::NodeRef term : terms) evaluator.leave_unless(*term);
  evaluator.run(body);
  pair.finish();
  pair.entry().finish_program();
  exit.finish_program();
}

// No event begins a wait that is older than the trace, or ends one that outlasts it. So the span is built
// once more, from two iterators over the tasks.
void lower_partial_waits(Script& script, lower::Unit& unit, const BoundProbe& bound,
                         const lower::SpanPair& model, uint32_t instance) {
  const ast::AttachPoint& point = *bound.attach_point;
  const std::vector<artifact::Site> sites{{.name = bound.group.sites.front().name, .symbol = "task"}};
  const providers::Context at_start{.hook = Hook::kWaitsAtStart, .family = bound.group.context.family};
  const providers::Context at_stop{.hook = Hook::kWaitsAtStop, .family = at_start.family};
  Emitter entry(unit, at_start, sites, point.text, point.range);
  Emitter exit(unit, at_stop, sites, point.text, point.range);
  entry.program().is_internal = exit.program().is_internal = true;
  for (Emitter* side : {&entry, &exit}) {
    lower::enter_program_at_any_time(*side);
    side->leave_if(lower::is_on_cpu(*side), 0);
    side->leave_if(lower::load_task_field(*side, "exit_state", 4), 0);  // the dead have left the CPU for good
  }
  entry.leave_if(lower::is_before_exec(entry), 0);
  lower::filter_process(entry);
  const SpanPredicate predicate(script, *bound.probe);
  filter_thread(script, entry, predicate, instance);
  lower::SpanPair pair(entry, exit, model);
  finish_span(script, pair, exit, std::span(predicate.all).subspan(predicate.early), *bound.probe->body,
              instance);
}

void lower_span(Script& script, lower::Unit& unit, const BoundProbe& bound, uint32_t instance) {
  const providers::Group& group = bound.group;
  const ast::AttachPoint& point = *bound.attach_point;
  Emitter entry(unit, group.entry_context, group.entry_sites, point.text, point.range);
  Emitter exit(unit, group.context, group.sites, point.text, point.range);
  entry.program().is_internal = true;
  const bool is_off_cpu = group.span_kind == SpanKind::kOffCpu;
  const bool has_partial_waits = is_off_cpu && bound.sees_partial_waits;
  // A coroutine may return on another thread, which has to close the call even if the predicate is false
  // there.
  const bool may_change_thread = group.context.uses_waypoints;
  const SpanPredicate predicate(script, *bound.probe);
  for (Emitter* side : {&entry, &exit}) {
    // A wait may end after the probes have stopped, and before the iterator has come to it.
    const bool runs_when_stopped = group.context.uses_waypoints || (has_partial_waits && side == &exit);
    runs_when_stopped ? lower::enter_program_at_any_time(*side) : lower::enter_program(*side);
    if (is_off_cpu && side == &exit) continue;
    lower::filter_process(*side);
    if (!may_change_thread || side == &entry) filter_thread(script, *side, predicate, instance);
  }
  // The idle task is not waiting for anything.
  if (is_off_cpu)
    entry.leave_if(entry.equal(lower::id_in_initial_namespace(entry, lower::Id::kThread), 0), 0);
  lower::TreeRoots trees(script.trees, bound.probe);
  lower::SpanPair pair(entry, exit, group.span_kind, trees);
  finish_span(script, pair, exit, std::span(predicate.all).subspan(may_change_thread ? 0 : predicate.early),
              *bound.probe->body, instance);
  if (has_partial_waits) lower_partial_waits(script, unit, bound, pair, instance);
}

void lower_probe(Script& script, lower::Unit& unit, const BoundProbe& bound) {
  const uint32_t instance = script.instance({0, &bound});
  if (!bound.group.entry_sites.empty()) {
    lower_span(script, unit, bound, instance);
    return;
  }
  Emitter emitter(unit, bound.group.context, bound.group.sites, bound.attach_point->text,
                  bound.attach_point->range);
  lower::enter_program(emitter);
  lower::filter_process(emitter);
  Evaluator evaluator(script, emitter, instance);
  // Each term is tested by itself, so a false one leaves before a later one claims a scratch frame.
  std::vector<ast::NodeRef> terms;
  split_conjunction(bound.probe->predicate, terms);
  for (const ast::NodeRef term : terms) evaluator.leave_unless(*term);
  evaluator.run(*bound.probe->body);
  emitter.finish_program();
}

}  // namespace

std::vector<BoundProbe> bind_probes(Script& script, const Options& options, const artifact::Config& config,
                                    host::Host& host, types::Catalog& catalog, Diagnostics& diagnostics) {
  std::vector<providers::Request> requests;
  std::vector<BoundProbe> owners;
  std::map<const ast::Probe*, Mentions> mentions;
  for (const ast::Probe& probe : script.program.probes) {
    const Mentions& found = mentions[&probe] = find_mentions(script, probe);
    for (const ast::AttachPoint& point : probe.attach_points) {
      if (!runs_in_mode(point.text, options.mode)) continue;
      requests.push_back({.text = point.text,
                          .range = point.range,
                          .needs = found.needs,
                          .may_be_absent = has_wildcard(point.text) && probe.attach_points.size() > 1});
      owners.push_back({.probe = &probe,
                        .attach_point = &point,
                        .sees_partial_waits = !found.acts_at_once && !providers::needs_call(found.needs)});
    }
  }
  for (uint32_t number = 0; number < script.trees.size(); ++number) {
    const lower::TreeRequest& tree = script.trees[number];
    for (size_t i = 0; i < tree.spans.size(); ++i) {
      requests.push_back({.text = tree.spans[i], .range = tree.ranges[i], .needs = {.shown_result = true}});
      script.spans_in_trees.push_back({.text = tree.spans[i], .range = tree.ranges[i]});
      owners.push_back({.attach_point = &script.spans_in_trees.back(),
                        .tree = lower::Tree{.number = number, .is_of_goroutine = tree.is_of_goroutine}});
    }
  }
  Diagnostics problems;
  std::vector<std::vector<providers::Group>> groups =
      providers::bind(requests, options, config, host, catalog, problems);
  // A wildcard may match nothing where another attach point of its block does match.
  std::set<const ast::Probe*> attached;
  std::set<SourceRange> optional;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!groups[i].empty() && !owners[i].tree) attached.insert(owners[i].probe);
  }
  for (size_t i = 0; i < requests.size(); ++i) {
    if (has_wildcard(requests[i].text) && attached.contains(owners[i].probe))
      optional.insert(requests[i].range);
  }
  for (const Diagnostic& problem : problems.all()) {
    if (problem.tag.name != "missing-probe" || !optional.contains(problem.range)) diagnostics.add(problem);
  }
  std::vector<BoundProbe> all;
  for (size_t i = 0; i < owners.size(); ++i) {
    for (providers::Group& group : groups[i]) {
      all.push_back(owners[i]);
      all.back().group = std::move(group);
    }
  }
  tidy_trees(all);
  if (options.probe_filter) filter_sites(all, *options.probe_filter, diagnostics);
  for (const BoundProbe& bound : all) mentions.erase(bound.probe);
  for (const auto& [left_out, found] : mentions)
    script.maps_of_absent_probes.insert(found.maps.begin(), found.maps.end());
  return all;
}

// Programs on one hook run in their order. The entries of a tree's calls come first and their returns last,
// so a span that they match too is not inside itself. Only the ends of inlined copies come before all, since
// the next copy may begin at the very same instruction.
void lower_probes(Script& script, lower::Unit& unit, const std::vector<BoundProbe>& probes) {
  std::map<const BoundProbe*, Emitter> entries;
  std::map<const BoundProbe*, Emitter> exits;
  const auto add_half = [&](const BoundProbe& bound, bool is_entry) {
    const providers::Group& group = bound.group;
    const auto half = (is_entry ? entries : exits)
                          .try_emplace(&bound, unit, is_entry ? group.entry_context : group.context,
                                       is_entry ? group.entry_sites : group.sites, bound.attach_point->text,
                                       bound.attach_point->range)
                          .first;
    half->second.program().is_internal = is_entry;
    half->second.program().tree = bound.tree->number;
  };
  for (const BoundProbe& bound : probes) {
    if (bound.tree && bound.group.context.is_in_copy) add_half(bound, false);
  }
  for (const BoundProbe& bound : probes) {
    if (bound.tree) add_half(bound, true);
  }
  for (const BoundProbe& bound : probes) {
    if (!bound.tree) {
      lower_probe(script, unit, bound);
      continue;
    }
    add_half(bound, false);
    lower::build_inner_calls(entries.at(&bound), exits.at(&bound), bound.group.span_kind, *bound.tree);
    entries.at(&bound).finish_program();
    exits.at(&bound).finish_program();
  }
  constexpr size_t kMostSites = std::numeric_limits<decltype(abi::TreeCall::site)>::max();
  if (script.trees.empty() || unit.artifact.sites.size() <= kMostSites) return;
  unit.reporter
      .report(Severity::kError, "too-many-probes"_tag, script.trees.front().ranges.front(),
              fmt::format("a script with calltree() may have {} spans", kMostSites / 2))
      .help("narrow the wildcards");
}

}  // namespace sonde::sema
