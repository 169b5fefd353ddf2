#include "artifact/config.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>
#include <optional>

#include "base/number.h"
#include "base/suggest.h"
#include "base/text.h"

namespace sonde::artifact {
namespace {

using Policy = Config::Policy;
using SymbolCache = Config::SymbolCache;

constexpr std::string_view kPrefix = "BPFTRACE_";
constexpr uint64_t kMaxInt32 = (uint64_t{1} << 31) - 1;

// A setter's error message lists the values that it takes. set_config makes a sentence of that.
using Setter = Result<> (*)(Config&, std::string_view value);

// The first name of a choice is its usual one.
template <typename T>
using Choices = std::type_identity_t<std::initializer_list<std::pair<std::string_view, T>>>;

constexpr Choices<Policy> kFeaturePolicies{
    {"enable", Policy::kAllow}, {"true", Policy::kAllow},  {"1", Policy::kAllow}, {"warn", Policy::kWarn},
    {"error", Policy::kError},  {"false", Policy::kError}, {"0", Policy::kError}};
constexpr Choices<Policy> kAbsencePolicies{
    {"error", Policy::kError}, {"warn", Policy::kWarn}, {"ignore", Policy::kAllow}};
constexpr Choices<StackMode> kStackModes{{"bpftrace", StackMode::kBpftrace},
                                         {"perf", StackMode::kPerf},
                                         {"raw", StackMode::kRaw},
                                         {"build_id", StackMode::kBuildId}};

template <typename T>
std::string name_of(T choice, const Choices<T>& choices) {
  return std::string(std::ranges::find(choices, choice, &std::pair<std::string_view, T>::second)->first);
}

template <typename T>
Result<> choose(T& target, std::string_view value, const Choices<T>& choices, std::string_view takes) {
  const std::string word = lower_case(value);
  for (const auto& [name, choice] : choices) {
    if (name != word) continue;
    target = choice;
    return {};
  }
  return failure("{}", takes);
}

template <bool Config::* kMember>
Result<> set_flag(Config& config, std::string_view value) {
  return choose(config.*kMember, value,
                {{"true", true},
                 {"1", true},
                 {"on", true},
                 {"yes", true},
                 {"false", false},
                 {"0", false},
                 {"off", false},
                 {"no", false}},
                "true or false");
}

template <uint64_t Config::* kMember, uint64_t kLeast, uint64_t kMost>
Result<> set_number(Config& config, std::string_view value) {
  const std::optional<Number> number = parse_number(value);
  if (!number || number->is_negative || number->bits < kLeast || number->bits > kMost) {
    return failure("an integer from {} to {}", kLeast, kMost);
  }
  config.*kMember = number->bits;
  return {};
}

template <Policy Config::* kMember>
Result<> set_feature(Config& config, std::string_view value) {
  return choose(config.*kMember, value, kFeaturePolicies, "enable, warn or error");
}

Result<> set_missing_probes(Config& config, std::string_view value) {
  return choose(config.missing_probes, value, kAbsencePolicies, "error, warn or ignore");
}

Result<> set_symbol_cache(Config& config, std::string_view value) {
  return choose(config.cache_user_symbols, value,
                {{"per_pid", SymbolCache::kPerPid},
                 {"per_program", SymbolCache::kPerProgram},
                 {"none", SymbolCache::kNone},
                 {"1", SymbolCache::kPerPid},
                 {"0", SymbolCache::kNone}},
                "PER_PID, PER_PROGRAM or NONE");
}

Result<> set_stack_mode(Config& config, std::string_view value) {
  return choose(config.stack_mode, value, kStackModes, "bpftrace, perf, raw or build_id");
}

// Under any other licence, the kernel refuses the helpers that tracing needs.
Result<> set_license(Config& config, std::string_view value) {
  for (const std::string_view license :
       {"GPL", "GPL v2", "GPL and additional rights", "Dual BSD/GPL", "Dual MIT/GPL", "Dual MPL/GPL"}) {
    if (lower_case(license) != lower_case(value)) continue;
    config.license = license;
    return {};
  }
  return failure(
      R"("GPL", "GPL v2", "GPL and additional rights", "Dual BSD/GPL", "Dual MIT/GPL" or "Dual MPL/GPL")");
}

Result<> set_trailer(Config& config, std::string_view value) {
  config.str_trunc_trailer = value;
  return {};
}

Result<> set_no_demangle(Config& config, std::string_view value) {
  TRY(set_flag<&Config::cpp_demangle>(config, value));
  config.cpp_demangle = !config.cpp_demangle;
  return {};
}

Result<> accept_stable_feature(Config& /*config*/, std::string_view value) {
  Config unused;
  return set_feature<&Config::unstable_macro>(unused, value);
}

constexpr Setter kSetStrlen = set_number<&Config::max_strlen, 1, 1 << 20>;
constexpr Setter kSetMapKeys = set_number<&Config::max_map_keys, 1, kMaxInt32>;
constexpr Setter kSetCatBytes = set_number<&Config::max_cat_bytes, 0, kMaxInt32>;

enum class ReadBy : uint8_t { kCompiler, kRuntime };
using enum ReadBy;
constexpr bool kOldName = true;

struct Variable {
  std::string_view name;
  Setter set;
  ReadBy read_by;  // the environment of sonde-run can change only what the runtime reads
  bool is_old = false;
};

// Old names come first, so that in the environment the current name overrides an old one.
constexpr auto kVariables = std::to_array<Variable>({
    {"cat_bytes_max", kSetCatBytes, kRuntime, kOldName},
    {"map_keys_max", kSetMapKeys, kCompiler, kOldName},
    {"no_cpp_demangle", set_no_demangle, kRuntime, kOldName},
    {"strlen", kSetStrlen, kCompiler, kOldName},
    {"unstable_addr", accept_stable_feature, kCompiler, kOldName},
    {"unstable_import_statement", accept_stable_feature, kCompiler, kOldName},
    {"unstable_typeinfo", accept_stable_feature, kCompiler, kOldName},
    {"use_blazesym", accept_stable_feature, kCompiler, kOldName},
    {"cache_user_symbols", set_symbol_cache, kRuntime},
    {"cpp_demangle", set_flag<&Config::cpp_demangle>, kRuntime},
    {"lazy_symbolication", set_flag<&Config::lazy_symbolication>, kRuntime},
    {"license", set_license, kCompiler},
    {"log_size", set_number<&Config::log_size, 0, kMaxInt32 / 2>, kRuntime},
    {"max_bpf_progs", set_number<&Config::max_bpf_progs, 0, UINT64_MAX>, kCompiler},
    {"max_cat_bytes", kSetCatBytes, kRuntime},
    {"max_map_keys", kSetMapKeys, kCompiler},
    {"max_probes", set_number<&Config::max_probes, 0, UINT64_MAX>, kCompiler},
    {"max_strlen", kSetStrlen, kCompiler},
    {"missing_probes", set_missing_probes, kRuntime},
    {"move_uprobes", set_flag<&Config::move_uprobes>, kRuntime},
    {"on_stack_limit", set_number<&Config::on_stack_limit, 0, kMaxInt32>, kCompiler},
    {"perf_rb_pages", set_number<&Config::perf_rb_pages, 1, 1 << 18>, kRuntime},
    {"print_maps_on_exit", set_flag<&Config::print_maps_on_exit>, kRuntime},
    {"quote_system_args", set_flag<&Config::quote_system_args>, kRuntime},
    {"show_debug_info", set_flag<&Config::show_debug_info>, kRuntime},
    {"stack_mode", set_stack_mode, kCompiler},
    {"str_trunc_trailer", set_trailer, kRuntime},
    {"unstable_dw_ustack", set_feature<&Config::unstable_dw_ustack>, kCompiler},
    {"unstable_import", set_feature<&Config::unstable_import>, kCompiler},
    {"unstable_macro", set_feature<&Config::unstable_macro>, kCompiler},
    {"unstable_map_decl", set_feature<&Config::unstable_map_decl>, kCompiler},
    {"unstable_tseries", set_feature<&Config::unstable_tseries>, kCompiler},
});

Error unknown_variable(std::string_view name, const std::string& key) {
  std::string help = did_you_mean(key, config_names());
  if (key == "btf" || key == "color" || key == "vmlinux" || key == "kernel_build" || key == "kernel_source") {
    help = "this one can be set only in the environment";
  }
  return {.message = fmt::format("unknown config variable '{}'", name),
          .code = ENOENT,
          .help = help.empty() ? "'man sonde' lists the variables" : help};
}

Result<> read_environment(Config& for_compiler, Config& for_runtime) {
  for (const Variable& variable : kVariables) {
    const std::string name = std::string(kPrefix) + upper_case(variable.name);
    if (const char* value = std::getenv(name.c_str()))
      TRY(set_config(variable.read_by == kRuntime ? for_runtime : for_compiler, name, value));
  }
  return {};
}

}  // namespace

Result<> set_config(Config& config, std::string_view name, std::string_view value) {
  std::string key = lower_case(name);
  if (key.starts_with(lower_case(kPrefix))) key.erase(0, kPrefix.size());
  const auto* variable = std::ranges::find(kVariables, key, &Variable::name);
  if (variable == kVariables.end()) return std::unexpected(unknown_variable(name, key));
  const Result<> set = variable->set(config, value);
  if (set) return {};
  return std::unexpected(Error{.message = fmt::format("invalid value '{}' for {}", value, name),
                               .code = EINVAL,
                               .help = fmt::format("it takes {}", set.error().message)});
}

std::vector<std::pair<std::string, ConfigValue>> config_values(const Config& config) {
  const auto feature = [](Policy policy) { return name_of(policy, kFeaturePolicies); };
  return {{"cpp_demangle", config.cpp_demangle},
          {"lazy_symbolication", config.lazy_symbolication},
          {"print_maps_on_exit", config.print_maps_on_exit},
          {"use_blazesym", false},
          {"show_debug_info", config.show_debug_info},
          {"log_size", config.log_size},
          {"max_bpf_progs", config.max_bpf_progs},
          {"max_cat_bytes", config.max_cat_bytes},
          {"max_map_keys", config.max_map_keys != 0 ? config.max_map_keys : Config::kDefaultMapKeys},
          {"max_probes", config.max_probes},
          {"max_strlen", config.max_strlen},
          {"on_stack_limit", config.on_stack_limit},
          {"perf_rb_pages", config.perf_rb_pages},
          {"str_trunc_trailer", config.str_trunc_trailer},
          {"unstable_import_statement", feature(Policy::kAllow)},
          {"unstable_tseries", feature(config.unstable_tseries)},
          {"unstable_typeinfo", feature(Policy::kAllow)},
          {"unstable_dw_ustack", feature(config.unstable_dw_ustack)},
          {"missing_probes", name_of(config.missing_probes, kAbsencePolicies)},
          {"stack_mode", name_of(config.stack_mode, kStackModes)},
          {"license", config.license}};
}

std::vector<std::string> config_names() {
  std::vector<std::string> names;
  for (const Variable& variable : kVariables) {
    if (!variable.is_old) names.emplace_back(variable.name);
  }
  return names;
}

Result<> apply_environment(Config& config) { return read_environment(config, config); }

Result<> apply_environment_to_bundle(Config& config) {
  Config only_checked;
  return read_environment(only_checked, config);
}

}  // namespace sonde::artifact
