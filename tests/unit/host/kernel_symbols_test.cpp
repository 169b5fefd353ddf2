#include <gtest/gtest.h>

#include "support/fake_host.h"

namespace sonde::host {
namespace {

TEST(KernelNamesakes, NeedTheirModuleForAnAddress) {
  FakeHost host;
  host.add_kernel_symbol(
      {.address = 0xffffffffc0000100, .name = "jiffies", .module = "kvm", .is_function = false});
  EXPECT_EQ(host.kernel_symbol("jiffies").error().code, ENOTUNIQ);
  EXPECT_EQ(host.kernel_symbol("jiffies").error().help, R"(name the module, as in "vmlinux:jiffies")");
  EXPECT_EQ(host.kernel_symbol("vmlinux:jiffies").value(), 0xffffffff82000000);
  EXPECT_EQ(host.kernel_symbol("kvm:jiffies").value(), 0xffffffffc0000100);
  EXPECT_EQ(host.kernel_symbol("nfs:jiffies").error().code, ENOENT);
}

TEST(KernelNamesakes, AreCountedInEachModule) {
  const std::vector<KernelSymbol> functions = parse_function_list("next\nshow\nnext [nfs]\nnext\n");
  EXPECT_EQ(functions.size(), 3);
  EXPECT_EQ(count_named(functions, "", "next"), 3);
  EXPECT_EQ(count_named(functions, "vmlinux", "next"), 2);
  EXPECT_EQ(count_named(functions, "nfs", "show"), 0);
}

}  // namespace
}  // namespace sonde::host
