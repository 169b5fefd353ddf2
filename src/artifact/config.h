#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <variant>
#include "artifact/layout.h"
#include "base/result.h"

namespace sonde::artifact {

// The config block's variables, which the BPFTRACE_* environment overrides.
struct Config {
  enum class Policy : uint8_t { kError, kWarn, kAllow };
  enum class SymbolCache : uint8_t { kPerPid, kPerProgram, kNone };

  // Without max_map_keys: 100,000 keys, and the rows that sharding adds.
  static constexpr uint32_t kDefaultMapKeys = 131072;

  SymbolCache cache_user_symbols = SymbolCache::kPerPid;
  bool cpp_demangle = true;
  bool lazy_symbolication = false;
  std::string license = "GPL";
  uint64_t log_size = 1'000'000;
  uint64_t max_bpf_progs = 1024;
  uint64_t max_cat_bytes = 10240;
  uint64_t max_map_keys = 0;  // 0: not set
  uint64_t max_probes = 1024;
  uint64_t max_strlen = 1024;
  Policy missing_probes = Policy::kError;
  bool move_uprobes = true;
  uint64_t on_stack_limit = 32;
  uint64_t perf_rb_pages = 0;  // 0: not set
  bool print_maps_on_exit = true;
  bool quote_system_args = true;
  bool show_debug_info = false;
  StackMode stack_mode = StackMode::kBpftrace;
  std::string str_trunc_trailer = "..";
  Policy unstable_dw_ustack = Policy::kAllow;
  Policy unstable_tseries = Policy::kWarn;
  Policy unstable_map_decl = Policy::kAllow;
  Policy unstable_macro = Policy::kAllow;
  Policy unstable_import = Policy::kAllow;
};

// `name` may have any of its three spellings. The error has code ENOENT when there is no such
// variable, and `help` names the nearest variable or the values that this one takes.
Result<> set_config(Config& config, std::string_view name, std::string_view value);

// The variables that the builtin `config` has, in its order. Choices are given by their names.
using ConfigValue = std::variant<bool, uint64_t, std::string>;
std::vector<std::pair<std::string, ConfigValue>> config_values(const Config& config);

// The current name of every variable.
std::vector<std::string> config_names();

// Applies every BPFTRACE_* variable that names a setting.
Result<> apply_environment(Config& config);
// The same for a script that has been compiled: the settings that its programs depend on stay as they are.
Result<> apply_environment_to_bundle(Config& config);

}  // namespace sonde::artifact
