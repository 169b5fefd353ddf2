#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "artifact/artifact.h"
#include "base/diagnostics.h"
#include "base/options.h"
#include "lower/core/inference.h"
#include "lower/core/value.h"
#include "types/catalog.h"

namespace sonde::lower {

class Emitter;

// Whether one of the script's probes could run inside a helper that another has called.
enum class Nesting : uint8_t { kImpossible, kPreventedByKernel, kPossible };

// What the command line and the config block have decided. The same in every pass.
struct Settings {
  const Options& options;
  artifact::Config config;
  Nesting nesting = Nesting::kImpossible;
  uint32_t longest_site_name = 0;
  uint32_t longest_site_symbol = 0;
};

// Collects the diagnostics of one pass. A body is lowered once for each group of sites and each
// expansion, yet a mistake in it is reported once.
class Reporter {
 public:
  Diagnostic& report(Severity severity, Tag tag, SourceRange range, std::string message);
  // Reports a use of `feature` as the config variable `setting`, whose value is `policy`, says.
  void unstable(artifact::Config::Policy policy, std::string_view setting, std::string_view feature,
                SourceRange range);
  // For what is worth saying only once in a script.
  bool is_first(const std::string& subject) { return subjects_.insert(subject).second; }
  [[nodiscard]] const Diagnostics& diagnostics() const { return diagnostics_; }

  std::vector<Diagnostic::Note> expansions;  // the macro calls that lead here, outermost first

 private:
  Diagnostics diagnostics_;
  Diagnostic dropped_;
  std::set<std::pair<std::string_view, SourceRange>> seen_;
  std::set<std::string> subjects_;
};

// The module and artifact that one pass over the script builds. Equal requests get one entry.
class Unit {
 public:
  // The map in which a span probe keeps its open calls.
  struct SpanStore {
    uint32_t map = 0;
    std::string probe;
  };

  // A function whose registers a probe wants as they were at its entry.
  struct WatchedEntry {
    artifact::Site site;
    std::string probe;
    SourceRange range;
  };

  Unit(const Settings& settings, Inference& inference, types::Catalog& catalog, host::Host& host);

  uint32_t location(SourceRange range);
  uint32_t text(const std::string& text);
  uint32_t action(artifact::Action action);
  // Adjacent counters, one for each cause.
  Address loss_counters(const std::vector<artifact::LossCounter::Cause>& causes, const std::string& probe,
                        const std::string& detail, SourceRange range);
  Address constant(artifact::Constant constant);
  Address read_only(const std::string& name, const std::string& bytes);
  Address zeros(uint32_t size);
  Address runtime_word(const char* name);
  Address state(size_t offset);
  // Memory that all runs of all programs share. It starts as zeros.
  Address variable(const std::string& name, size_t size);
  Address sleepers();
  Address map_caller();
  // Whether programs need mir::NestingGuard, and its map.
  [[nodiscard]] bool guards_nesting() const;
  uint32_t nesting_map();
  Address map_state(const MapInfo& map, size_t offset);
  uint32_t bpf_map(const mir::MapDefinition& definition);
  uint32_t external(const mir::External& external);
  // Built on first use. `name` must say all that `build` depends on.
  uint32_t subroutine(const std::string& name, const std::function<void(Emitter&)>& build);

  void add_program(mir::Builder& builder);
  // Of the programs that have been added.
  [[nodiscard]] size_t instruction_count() const { return instruction_count_; }
  void add_span_store(SpanStore store) { span_stores_.push_back(std::move(store)); }
  [[nodiscard]] const std::vector<SpanStore>& span_stores() const { return span_stores_; }

  // Resolves the locations: only worth doing for the last pass.
  void finish(const Sources& sources);

  const Settings& settings;
  Inference& inference;
  types::Catalog& catalog;
  types::TypeTable& types;
  host::Host& host;
  Reporter reporter;
  mir::Module module;
  artifact::Artifact artifact;
  std::map<std::pair<std::string, uint64_t>, WatchedEntry> watched_entries;  // by binary and address

 private:
  uint32_t global(const std::string& name, const std::string& section, bool set_by_runtime);
  Address grow(uint32_t global, size_t offset, size_t size);

  size_t instruction_count_ = 0;
  std::vector<SpanStore> span_stores_;
  std::vector<SourceRange> ranges_;
  std::map<SourceRange, uint32_t> locations_;
  std::map<std::string, uint32_t> texts_;
  std::map<std::string, uint32_t> globals_;
  std::map<std::string, uint32_t> maps_;
  std::map<std::string, uint32_t> subroutines_;
  std::map<std::string, size_t> constants_;
  std::map<std::tuple<artifact::LossCounter::Cause, SourceRange, std::string, std::string>, size_t> counters_;
};

}  // namespace sonde::lower
