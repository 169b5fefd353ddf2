#include "host/kernel/known_faults.h"

#include <gtest/gtest.h>

namespace sonde::host {
namespace {

TEST(KnownFaults, SeeThroughADistributionsNumbering) {
  EXPECT_EQ(parse_kernel_version("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)", ""),
            (KernelVersion{6, 1, 27}));
  EXPECT_EQ(parse_kernel_version("6.11.0-8-generic", "#8-Ubuntu SMP", "Ubuntu 6.11.0-8.8-generic 6.11.5\n"),
            (KernelVersion{6, 11, 5}));
  EXPECT_EQ(parse_kernel_version("6.13.2-arch1-1", "#1 SMP", ""), (KernelVersion{6, 13, 2}));
}

TEST(KnownFaults, EndWithTheReleaseThatHasTheFix) {
  EXPECT_FALSE(check_known_fault(Feature::kUserCopiesInInterrupts, {6, 1, 35}));
  EXPECT_TRUE(check_known_fault(Feature::kUserCopiesInInterrupts, {6, 1, 36}));
  EXPECT_FALSE(check_known_fault(Feature::kUserCopiesInInterrupts, {6, 2, 16}));
  EXPECT_TRUE(check_known_fault(Feature::kUserCopiesInInterrupts, {6, 12, 0}));
  EXPECT_TRUE(check_known_fault(Feature::kReturnProbesUnderSeccomp, {6, 10, 14}));
  EXPECT_FALSE(check_known_fault(Feature::kReturnProbesUnderSeccomp, {6, 12, 13}));
  EXPECT_TRUE(check_known_fault(Feature::kReturnProbesUnderSeccomp, {6, 12, 14}));
  EXPECT_FALSE(check_known_fault(Feature::kReturnProbesUnderSeccomp, {6, 13, 2}));
}

}  // namespace
}  // namespace sonde::host
