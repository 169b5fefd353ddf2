#include "sema/probes.h"

#include <regex.h>

#include <algorithm>
#include <memory>

#include "ast/parse.h"
#include "base/text.h"
#include "lower/context/program.h"
#include "lower/context/safety.h"
#include "lower/context/span.h"
#include "lower/context/task.h"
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

void filter_sites(std::vector<BoundProbe>& all, const std::string& pattern, Diagnostics& diagnostics) {
  regex_t compiled{};
  const bool is_valid = regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0;
  const std::unique_ptr<regex_t, void (*)(regex_t*)> regex(is_valid ? &compiled : nullptr, regfree);
  bool has_match = false;
  for (BoundProbe& bound : all) {
    providers::Group& group = bound.group;
    if (!is_valid || group.context.hook == Hook::kBegin || group.context.hook == Hook::kEnd) continue;
    for (size_t i = group.sites.size(); i-- > 0;) {
      if (regexec(regex.get(), group.sites[i].name.c_str(), 0, nullptr, 0) == 0) continue;
      group.sites.erase(group.sites.begin() + static_cast<ptrdiff_t>(i));
      if (!group.entry_sites.empty() && group.span_kind != SpanKind::kMarkers)
        group.entry_sites.erase(group.entry_sites.begin() + static_cast<ptrdiff_t>(i));
    }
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

// Tests of the process come before anything is saved, so that other processes pay almost nothing.
void lower_span(Script& script, lower::Unit& unit, const BoundProbe& bound, uint32_t instance) {
  const providers::Group& group = bound.group;
  const ast::AttachPoint& point = *bound.attach_point;
  Emitter entry(unit, group.entry_context, group.entry_sites, point.text, point.range);
  Emitter exit(unit, group.context, group.sites, point.text, point.range);
  entry.program().is_internal = true;
  const bool is_off_cpu = group.span_kind == SpanKind::kOffCpu;
  // A coroutine may return on another thread, which has to close the call even if the predicate is false
  // there.
  const bool may_change_thread = group.context.uses_waypoints;
  std::vector<ast::NodeRef> terms;
  split_conjunction(bound.probe->predicate, terms);
  const auto later =
      std::ranges::find_if_not(terms, [&](ast::NodeRef term) { return is_about_the_thread(script, *term); });
  for (Emitter* side : {&entry, &exit}) {
    group.context.uses_waypoints ? lower::guard_nesting(*side) : lower::enter_program(*side);
    if (is_off_cpu && side == &exit) continue;
    lower::filter_process(*side);
    if (may_change_thread && side == &exit) continue;
    for (auto term = terms.begin(); term != later; ++term)
      Evaluator(script, *side, instance).leave_unless(**term);
  }
  // The idle task is not waiting for anything.
  if (is_off_cpu)
    entry.leave_if(entry.equal(lower::id_in_initial_namespace(entry, lower::Id::kThread), 0), 0);
  lower::SpanPair pair(entry, exit, group.span_kind);
  Evaluator evaluator(script, exit, instance);
  for (auto term = may_change_thread ? terms.begin() : later; term != terms.end(); ++term)
    evaluator.leave_unless(**term);
  evaluator.run(*bound.probe->body);
  pair.finish();
  entry.finish_program();
  exit.finish_program();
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
      owners.push_back({.probe = &probe, .attach_point = &point});
    }
  }
  Diagnostics problems;
  std::vector<std::vector<providers::Group>> groups =
      providers::bind(requests, options, config, host, catalog, problems);
  // A wildcard may match nothing where another attach point of its block does match.
  std::set<const ast::Probe*> attached;
  std::set<SourceRange> optional;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!groups[i].empty()) attached.insert(owners[i].probe);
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
      all.push_back(
          {.probe = owners[i].probe, .attach_point = owners[i].attach_point, .group = std::move(group)});
    }
  }
  if (options.probe_filter) filter_sites(all, *options.probe_filter, diagnostics);
  for (const BoundProbe& bound : all) mentions.erase(bound.probe);
  for (const auto& [left_out, found] : mentions)
    script.maps_of_absent_probes.insert(found.maps.begin(), found.maps.end());
  return all;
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

}  // namespace sonde::sema
