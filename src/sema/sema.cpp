#include "sema/sema.h"

#include <algorithm>

#include "base/suggest.h"
#include "base/text.h"
#include "lower/context/entry_registers.h"
#include "lower/context/open_calls.h"
#include "lower/context/program.h"
#include "lower/context/safety.h"
#include "lower/context/span.h"
#include "lower/context/task_rows.h"
#include "lower/context/thread_counters.h"
#include "lower/maps/map_plan.h"
#include "lower/trees/tree_row.h"
#include "sema/declarations.h"
#include "sema/probes.h"

namespace sonde::sema {
namespace {

using Guess = lower::Inference::Guess;

// Of all passes together. Real scripts take three or four.
constexpr uint64_t kMostWork = 8 * kMostExpandedNodes;
constexpr uint32_t kMostPasses = 2000;
constexpr size_t kMostNamedSites = 6;
constexpr size_t kMostNamedFields = 20;

types::CInput c_input(const ast::Program& program, const Options& options) {
  types::CInput input{.definitions = program.c_definitions,
                      .include_directories = options.include_directories,
                      .includes = options.includes};
  for (const ast::Name& header : program.c_headers)
    input.headers.push_back({.path = header.text, .range = header.range});
  for (const ast::Name& source : program.c_sources)
    input.sources.push_back({.path = source.text, .range = source.range});
  return input;
}

lower::Settings make_settings(const Options& options, const artifact::Config& config,
                              const std::vector<BoundProbe>& probes) {
  lower::Settings settings{.options = options, .config = config};
  std::vector<const providers::Group*> groups;
  for (const BoundProbe& bound : probes) {
    groups.push_back(&bound.group);
    for (const artifact::Site& site : bound.group.sites) {
      settings.longest_site_name = std::max<uint32_t>(settings.longest_site_name, site.name.size());
      settings.longest_site_symbol =
          std::max<uint32_t>(settings.longest_site_symbol, site.function_name().size());
    }
  }
  settings.nesting = lower::nesting_of(groups, options.portable);
  return settings;
}

// Binding read only the fields that the script names, so this asks again for all of them.
std::vector<std::string> field_names(lower::Unit& unit, const Options& options, const std::string& site) {
  Diagnostics ignored;
  std::vector<std::string> names;
  const auto found = providers::bind({{.text = site, .needs = {.all_fields = true}}}, options,
                                     unit.settings.config, unit.host, unit.catalog, ignored);
  if (found[0].empty()) return names;
  const providers::Group& group = found[0][0];
  const providers::Context& context =
      group.span_kind == providers::SpanKind::kNone ? group.context : group.entry_context;
  for (const providers::Argument& argument : context.args.value_or(std::vector<providers::Argument>())) {
    if (argument.place.kind != providers::Place::Kind::kUnavailable) names.push_back(argument.name);
  }
  return names;
}

// For a field that no site has. ?? would only hide the mistake.
std::string suggest_field(lower::Unit& unit, const Options& options, const Script::MissingField& missing) {
  constexpr size_t kMostSearchedSites = 64;
  std::vector<std::string> names;
  size_t searched = 0;
  for (const std::string& site : missing.sites) {
    if (++searched > kMostSearchedSites) break;
    for (std::string& name : field_names(unit, options, site)) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  if (names.empty()) return "it has no fields";
  const std::string nearest = did_you_mean(missing.name, names);
  return nearest.empty() ? "the fields are: " + comma_separated(names, kMostNamedFields) : nearest;
}

void report_missing_fields(const Script& script, lower::Unit& unit, const Options& options) {
  for (const auto& [range, missing] : script.missing_fields) {
    if (missing.sites.empty()) continue;
    const std::string help =
        missing.is_found
            ? fmt::format("other events have it: `args.{} ?? 0` gives 0 where it is missing", missing.name)
            : suggest_field(unit, options, missing);
    unit.reporter.expansions = missing.notes;
    unit.reporter
        .report(Severity::kError, "unknown-argument"_tag, range,
                fmt::format("args has no field '{}' in {}", missing.name,
                            comma_separated(missing.sites, kMostNamedSites)))
        .help(help);
  }
  unit.reporter.expansions.clear();
}

void report_unwritten_maps(Script& script, lower::Unit& unit) {
  std::vector<std::string> written;
  for (const auto& [name, map] : script.inference.maps()) {
    if (map.is_written) written.push_back(name);
  }
  for (const auto& [name, map] : script.inference.maps()) {
    if (map.is_written || map.may_be_written || script.maps_of_absent_probes.contains(name)) continue;
    const std::string nearest = did_you_mean(name, written);
    // bpftrace lets such a map be read, as zeros.
    const Severity severity = map.is_read || map.is_searched ? Severity::kWarning : Severity::kError;
    unit.reporter
        .report(severity, "map-never-written"_tag, map.first_use,
                fmt::format("{} is used, but nothing is ever assigned to it", name))
        .help(nearest.empty() ? "assign it in some probe, or check its spelling" : nearest);
  }
}

// Each feature is reported once, at its first use.
void report_unstable_items(const ast::Program& program, lower::Unit& unit) {
  const artifact::Config& config = unit.settings.config;
  if (!program.imports.empty())
    unit.reporter.unstable(config.unstable_import, "unstable_import", "import", program.imports[0].range);
  if (!program.macros.empty())
    unit.reporter.unstable(config.unstable_macro, "unstable_macro", "a macro", program.macros[0].name.range);
  if (!program.map_declarations.empty()) {
    unit.reporter.unstable(config.unstable_map_decl, "unstable_map_decl", "a map declaration",
                           program.map_declarations[0].name.range);
  }
}

void run_pass(Script& script, lower::Unit& unit, const std::vector<BoundProbe>& probes) {
  script.inference.changed = false;
  script.inference.read_unknown = false;
  script.is_undecided = false;
  script.expanded_nodes = 0;
  script.missing_fields.clear();
  lower_probes(script, unit, probes);
}

// Decides how the next pass differs from this one. False if this one is final.
bool needs_another_pass(Script& script, lower::Unit& unit, const Options& options) {
  lower::Inference& inference = script.inference;
  const bool was_deciding = std::exchange(script.may_decide, false);
  if (script.has_given_up) return false;
  if (inference.changed) return true;
  if (script.is_undecided && !was_deciding) return script.may_decide = true;
  report_missing_fields(script, unit, options);
  if (!inference.read_unknown || unit.reporter.diagnostics().error_count() > 0 ||
      inference.guess == Guess::kAllAreIntegers) {
    return false;
  }
  inference.guess =
      inference.guess == Guess::kNothing ? Guess::kArithmeticGivesIntegers : Guess::kAllAreIntegers;
  return true;
}

Lowered finish(Script& script, lower::Unit& unit) {
  if (unit.settings.options.may_follow()) lower::add_follow_program(unit);
  lower::add_entry_register_programs(unit);
  lower::add_counter_switch_program(unit);
  lower::add_span_exit_program(unit);
  lower::add_open_calls_exit_program(unit);
  lower::add_goroutine_trees_exit_program(unit);
  lower::add_task_free_program(unit);
  lower::audit_helpers(unit);
  lower::describe_maps(unit);
  unit.finish(script.sources);
  return {.module = std::move(unit.module), .artifact = std::move(unit.artifact)};
}

void check_program_count(const std::vector<BoundProbe>& probes, const artifact::Config& config,
                         Diagnostics& diagnostics) {
  if (probes.empty() && diagnostics.error_count() == 0) {
    diagnostics.error("no-probes"_tag, {}, "the script has no probe to attach")
        .help(
            "a probe looks like `begin { print(\"hello\"); }`; test: and bench: probes need --test and "
            "--bench");
  }
  if (probes.size() > config.max_bpf_progs) {
    diagnostics
        .error("too-many-programs"_tag, probes[config.max_bpf_progs].attach_point->range,
               fmt::format("the script needs {} BPF programs, and the limit is {}", probes.size(),
                           config.max_bpf_progs))
        .help("narrow the wildcards, or raise the limit with BPFTRACE_MAX_BPF_PROGS");
  }
}

Result<Lowered> lower_script(Script& script, const lower::Settings& settings,
                             const std::vector<BoundProbe>& probes, types::Catalog& catalog, host::Host& host,
                             Diagnostics& diagnostics) {
  uint64_t work = 0;
  for (uint32_t pass = 0; pass < kMostPasses && work < kMostWork; ++pass) {
    lower::Unit unit(settings, script.inference, catalog, host);
    run_pass(script, unit, probes);
    work += script.expanded_nodes;
    if (needs_another_pass(script, unit, settings.options)) continue;
    if (!script.has_given_up) report_unwritten_maps(script, unit);
    report_unstable_items(script.program, unit);
    std::optional<Lowered> lowered;
    if (unit.reporter.diagnostics().error_count() == 0) lowered = finish(script, unit);
    for (const Diagnostic& diagnostic : unit.reporter.diagnostics().all()) diagnostics.add(diagnostic);
    if (!lowered || diagnostics.error_count() > 0) return diagnosed();
    return *std::move(lowered);
  }
  diagnostics.error("types-do-not-settle"_tag, {}, "the script's types keep growing")
      .help("a type may depend on its own size: declare it, as in `let $s: string[64]`");
  return diagnosed();
}

Result<Lowered> bind_and_lower(Script& script, const Options& options, const artifact::Config& config,
                               types::Catalog& catalog, host::Host& host, Diagnostics& diagnostics) {
  declare_macros(script, diagnostics);
  declare_maps(script, options, diagnostics);
  const std::vector<BoundProbe> probes = bind_probes(script, options, config, host, catalog, diagnostics);
  check_program_count(probes, config, diagnostics);
  if (probes.size() > config.max_bpf_progs) return diagnosed();
  const lower::Settings settings = make_settings(options, config, probes);

  Diagnostics first;
  Result<Lowered> lowered = lower_script(script, settings, probes, catalog, host, first);
  if (!lowered && script.inference.uses_func && script.inference.mixes_strings_and_symbols) {
    Script again(script.program, script.sources, catalog);
    Diagnostics repeated;
    declare_macros(again, repeated);
    declare_maps(again, options, repeated);
    again.maps_of_absent_probes = script.maps_of_absent_probes;
    again.trees = script.trees;
    again.inference.is_func_a_symbol = true;
    Diagnostics second;
    lowered = lower_script(again, settings, probes, catalog, host, second);
    if (lowered) first = second;
  }
  for (const Diagnostic& diagnostic : first.all()) diagnostics.add(diagnostic);
  if (diagnostics.error_count() > 0) return diagnosed();
  return lowered;
}

}  // namespace

Result<Lowered> analyse(const ast::Program& program, const Options& options, Sources& sources,
                        host::Host& host, Diagnostics& diagnostics) {
  const artifact::Config config = TRY(read_config(program, options, diagnostics));
  types::TypeTable table;
  types::Catalog catalog(table, host);
  TRY(catalog.add_c(c_input(program, options), sources, diagnostics));
  const Diagnostics before = diagnostics;
  Script script(program, sources, catalog);
  Result<Lowered> lowered = bind_and_lower(script, options, config, catalog, host, diagnostics);
  if (!lowered || script.trees.empty()) return lowered;

  // Only lowering tells which spans calltree() names, and they have to be bound together with the probes.
  Script with_trees(program, sources, catalog);
  with_trees.trees = script.trees;
  diagnostics = before;
  return bind_and_lower(with_trees, options, config, catalog, host, diagnostics);
}

}  // namespace sonde::sema
