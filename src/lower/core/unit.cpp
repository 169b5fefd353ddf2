#include "lower/core/unit.h"

#include <linux/bpf.h>

#include <algorithm>

#include "artifact/abi.h"
#include "lower/core/emitter.h"

namespace sonde::lower {
namespace {

constexpr size_t kShownExpansions = 4;
constexpr size_t kLongestKeptLine = 1000;

}  // namespace

Diagnostic& Reporter::report(Severity severity, Tag tag, SourceRange range, std::string message) {
  if (!seen_.emplace(tag.name, range).second) return dropped_ = {};
  Diagnostic& added =
      diagnostics_.add({.severity = severity, .tag = tag, .range = range, .message = std::move(message)});
  for (size_t i = expansions.size(); i-- > 0;) {
    const bool is_repeat = expansions[i].range == (added.notes.empty() ? range : added.notes.back().range);
    if (!is_repeat && (i == 0 || expansions.size() - i < kShownExpansions))
      added.notes.push_back(expansions[i]);
  }
  return added;
}

void Reporter::unstable(artifact::Config::Policy policy, std::string_view setting, std::string_view feature,
                        SourceRange range) {
  using Policy = artifact::Config::Policy;
  if (policy == Policy::kAllow) return;
  report(policy == Policy::kError ? Severity::kError : Severity::kWarning, "unstable-feature"_tag, range,
         fmt::format("{} is an unstable feature of the language", feature))
      .help(fmt::format("add `config = {{ {} = enable }}`", setting));
}

Unit::Unit(const Settings& settings, Inference& inference, types::Catalog& catalog, host::Host& host)
    : settings(settings), inference(inference), catalog(catalog), types(catalog.table()), host(host) {
  module.license = settings.config.license;
  module.on_stack_limit = static_cast<uint32_t>(settings.config.on_stack_limit);
  artifact.config = settings.config;
  artifact.is_portable = settings.options.portable;
  artifact.compares_stacks = inference.compares_unwound_stacks;
  location({});
  bpf_map({.name = abi::kRing, .type = BPF_MAP_TYPE_RINGBUF, .max_entries = 1U << 18});
  state(0);
}

uint32_t Unit::location(SourceRange range) {
  const auto [entry, is_new] = locations_.try_emplace(range, ranges_.size());
  if (is_new) ranges_.push_back(range);
  return entry->second;
}

uint32_t Unit::text(const std::string& text) {
  const auto [entry, is_new] = texts_.try_emplace(text, artifact.texts.size());
  if (is_new) artifact.texts.push_back(text);
  return entry->second;
}

uint32_t Unit::action(artifact::Action action) {
  artifact.actions.push_back(std::move(action));
  return static_cast<uint32_t>(artifact.actions.size() - 1);
}

Address Unit::loss_counters(const std::vector<artifact::LossCounter::Cause>& causes, const std::string& probe,
                            const std::string& detail, SourceRange range) {
  const auto [entry, is_new] =
      counters_.try_emplace({causes[0], range, probe, detail}, artifact.loss_counters.size());
  if (is_new) {
    for (const artifact::LossCounter::Cause cause : causes) {
      artifact.loss_counters.push_back(
          {.cause = cause, .probe = probe, .detail = detail, .location = location(range)});
    }
  }
  return grow(global(abi::kLossCounters, abi::section_of(abi::kLossCounters), true), entry->second * 8,
              causes.size() * 8);
}

Address Unit::constant(artifact::Constant constant) {
  const uint32_t block = global(abi::kConstants, ".rodata", true);
  const std::string key =
      fmt::format("{} {} {} {} {} {} {}", static_cast<int>(constant.kind), constant.name, constant.member,
                  constant.number, constant.size, static_cast<int>(constant.shape),
                  constant.assumed ? std::to_string(*constant.assumed) : "");
  const auto [entry, is_new] = constants_.try_emplace(key, artifact.constants.size());
  if (is_new) {
    constant.offset = module.globals[block].size;
    artifact.constants.push_back(constant);
  }
  artifact::Constant& kept = artifact.constants[entry->second];
  kept.required |= constant.required;
  kept.only_in_namespace &= constant.only_in_namespace;
  return grow(block, kept.offset, kept.size);
}

Address Unit::read_only(const std::string& name, const std::string& bytes) {
  const uint32_t index = global(name, ".rodata", false);
  module.globals[index].bytes = bytes;
  return grow(index, 0, bytes.size());
}

Address Unit::zeros(uint32_t size) { return grow(global("__bt__zeros", ".rodata", false), 0, size); }

Address Unit::runtime_word(const char* name) { return grow(global(name, ".rodata", true), 0, 8); }

Address Unit::state(size_t offset) {
  const size_t size = sizeof(abi::State) + (inference.maps().size() * sizeof(abi::MapState));
  return variable(abi::kState, size) + static_cast<int64_t>(offset);
}

Address Unit::variable(const std::string& name, size_t size) {
  return grow(global(name, abi::section_of(name), true), 0, size);
}

Address Unit::sleepers() { return variable(abi::kSleepers, abi::kSleeperRows * sizeof(abi::Sleepers)); }

Address Unit::map_caller() { return variable(abi::kMapCaller, sizeof(abi::MapCaller)); }

// For counter(), sonde adds programs on raw tracepoints, which the kernel does not keep apart from others.
bool Unit::guards_nesting() const {
  return settings.nesting == Nesting::kPossible ||
         (settings.nesting == Nesting::kPreventedByKernel && inference.reads_counters);
}

uint32_t Unit::nesting_map() {
  return bpf_map({.name = "nesting",
                  .type = BPF_MAP_TYPE_PERCPU_ARRAY,
                  .key_size = 4,
                  .value_size = sizeof(uint64_t),
                  .max_entries = mir::NestingGuard::kSlots});
}

Address Unit::map_state(const MapInfo& map, size_t offset) {
  return state(sizeof(abi::State) + (map.index * sizeof(abi::MapState)) + offset);
}

uint32_t Unit::bpf_map(const mir::MapDefinition& definition) {
  const auto [entry, is_new] = maps_.try_emplace(definition.name, module.maps.size());
  if (is_new) module.maps.push_back(definition);
  return entry->second;
}

uint32_t Unit::external(const mir::External& external) {
  const auto found = std::ranges::find(module.externals, external.name, &mir::External::name);
  const auto index = static_cast<uint32_t>(found - module.externals.begin());
  if (found == module.externals.end()) module.externals.push_back(external);
  return index;
}

uint32_t Unit::subroutine(const std::string& name, const std::function<void(Emitter&)>& build) {
  if (const auto found = subroutines_.find(name); found != subroutines_.end()) return found->second;
  Emitter emitter(*this, name);
  build(emitter);
  module.routines.push_back(emitter.finish());
  return subroutines_[name] = static_cast<uint32_t>(module.routines.size() - 1);
}

void Unit::add_program(mir::Builder& builder) {
  instruction_count_ += builder.instruction_count();
  module.routines.push_back(builder.finish());
}

void Unit::finish(const Sources& sources) {
  for (const SourceRange range : ranges_)
    artifact.locations.push_back(sources.locate(range, kLongestKeptLine));
  module.bitcode = catalog.bitcode();
}

uint32_t Unit::global(const std::string& name, const std::string& section, bool set_by_runtime) {
  const auto [entry, is_new] = globals_.try_emplace(name, module.globals.size());
  if (is_new) module.globals.push_back({.name = name, .section = section, .set_by_runtime = set_by_runtime});
  return entry->second;
}

Address Unit::grow(uint32_t global, size_t offset, size_t size) {
  uint32_t& total = module.globals[global].size;
  total = std::max(total, static_cast<uint32_t>((offset + size + 7) & ~size_t{7}));
  return {.base = Address::Base::kGlobal, .id = global, .offset = static_cast<int64_t>(offset)};
}

}  // namespace sonde::lower
