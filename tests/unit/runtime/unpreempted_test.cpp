#include "runtime/process/unpreempted.h"

#include <gtest/gtest.h>

namespace sonde::runtime {
namespace {

constexpr std::string_view kDynamic = "#1 SMP PREEMPT_DYNAMIC Debian";
constexpr std::string_view kVoluntary = "\nCONFIG_PREEMPT_VOLUNTARY=y\n# CONFIG_PREEMPT is not set\n";

TEST(Preemption, HidesNothingOnceTheKernelCountsWhatItSkips) {
  EXPECT_TRUE(preemption_hides_events({.release = "6.6.30", .version = "#1 SMP PREEMPT_RT"}));
  EXPECT_FALSE(preemption_hides_events({.release = "6.7.0-1", .version = "#1 SMP PREEMPT_RT"}));
  EXPECT_FALSE(preemption_hides_events({.release = "6.12.3", .version = "#1 SMP PREEMPT"}));
  EXPECT_FALSE(preemption_hides_events({.release = "6.1.0", .version = "#1 SMP"}));
}

TEST(Preemption, OfADynamicKernelIsWhatWasChosenLast) {
  KernelBuild kernel{.release = "6.1.0-40-amd64", .version = kDynamic, .config = kVoluntary};
  EXPECT_FALSE(preemption_hides_events(kernel));
  kernel.command_line = "quiet preempt=full";
  EXPECT_TRUE(preemption_hides_events(kernel));
  kernel.chosen_model = "none (voluntary) full";
  EXPECT_FALSE(preemption_hides_events(kernel));
}

}  // namespace
}  // namespace sonde::runtime
