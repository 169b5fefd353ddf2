#include "artifact/config.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace sonde::artifact {
namespace {

TEST(Config, TakesThreeSpellingsOfAName) {
  for (const char* name : {"stack_mode", "STACK_MODE", "BPFTRACE_STACK_MODE"}) {
    Config config;
    EXPECT_TRUE(set_config(config, name, "perf"));
    EXPECT_EQ(config.stack_mode, StackMode::kPerf);
  }
}

TEST(Config, ReadsEachKindOfValue) {
  Config config;
  EXPECT_TRUE(set_config(config, "max_map_keys", "1e3"));
  EXPECT_TRUE(set_config(config, "print_maps_on_exit", "0"));
  EXPECT_TRUE(set_config(config, "missing_probes", "ignore"));
  EXPECT_TRUE(set_config(config, "cache_user_symbols", "PER_PROGRAM"));
  EXPECT_TRUE(set_config(config, "license", "Dual MIT/GPL"));
  EXPECT_EQ(config.max_map_keys, 1000);
  EXPECT_FALSE(config.print_maps_on_exit);
  EXPECT_EQ(config.missing_probes, Config::Policy::kAllow);
  EXPECT_EQ(config.cache_user_symbols, Config::SymbolCache::kPerProgram);
  EXPECT_EQ(config.license, "Dual MIT/GPL");
}

TEST(Config, SaysWhatItWouldTake) {
  Config config;
  const Error unknown = set_config(config, "max_strln", "1").error();
  EXPECT_EQ(unknown.code, ENOENT);
  EXPECT_EQ(unknown.help, "did you mean 'max_strlen'?");
  EXPECT_THAT(set_config(config, "max_strlen", "0").error().help, testing::HasSubstr("from 1 to"));
  EXPECT_THAT(set_config(config, "license", "MIT").error().help, testing::HasSubstr("Dual MIT/GPL"));
  EXPECT_FALSE(set_config(config, "max_probes", "-1"));
}

TEST(Config, PrefersCurrentNamesInTheEnvironment) {
  Config config;
  setenv("BPFTRACE_STRLEN", "10", 1);
  setenv("BPFTRACE_MAX_STRLEN", "20", 1);
  setenv("BPFTRACE_MAP_KEYS_MAX", "30", 1);
  setenv("BPFTRACE_NO_CPP_DEMANGLE", "1", 1);
  EXPECT_TRUE(apply_environment(config));
  EXPECT_EQ(config.max_strlen, 20);
  EXPECT_EQ(config.max_map_keys, 30);
  EXPECT_FALSE(config.cpp_demangle);
  setenv("BPFTRACE_MAX_STRLEN", "many", 1);
  EXPECT_EQ(apply_environment(config).error().message, "invalid value 'many' for BPFTRACE_MAX_STRLEN");
  for (const char* name : {"STRLEN", "MAX_STRLEN", "MAP_KEYS_MAX", "NO_CPP_DEMANGLE"}) {
    unsetenv((std::string("BPFTRACE_") + name).c_str());
  }
}

TEST(Config, OfABundleTakesOnlyTheRuntimesSettingsFromTheEnvironment) {
  Config config;
  setenv("BPFTRACE_MAX_STRLEN", "20", 1);
  setenv("BPFTRACE_CAT_BYTES_MAX", "30", 1);
  EXPECT_TRUE(apply_environment_to_bundle(config));
  EXPECT_EQ(config.max_strlen, Config{}.max_strlen);
  EXPECT_EQ(config.max_cat_bytes, 30);
  setenv("BPFTRACE_MAX_STRLEN", "many", 1);
  EXPECT_FALSE(apply_environment_to_bundle(config));
  unsetenv("BPFTRACE_MAX_STRLEN");
  unsetenv("BPFTRACE_CAT_BYTES_MAX");
}

}  // namespace
}  // namespace sonde::artifact
