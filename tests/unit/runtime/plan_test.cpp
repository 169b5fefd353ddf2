#include "runtime/load/plan.h"

#include <gtest/gtest.h>

#include "host/kernel/cpus.h"

namespace sonde::runtime {
namespace {

TEST(ScratchRows, FollowTheCpusThatAreOnlineAndKeepThemApart) {
  const auto rows = [](const char* online, uint32_t possible) {
    return scratch_rows(host::parse_cpu_list(online), possible);
  };
  EXPECT_EQ(rows("0-1", 2), 2);
  EXPECT_EQ(rows("0-1", 512), 8);
  EXPECT_EQ(rows("0-95", 512), 128);
  EXPECT_EQ(rows("0-95", 96), 128);
  EXPECT_EQ(rows("0-3,64-67", 512), 128);
  EXPECT_EQ(rows("0,511", 512), 8);
}

}  // namespace
}  // namespace sonde::runtime
