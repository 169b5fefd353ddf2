#include "harness/cases.h"
#include "harness/harness.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // What these suites trace and set up must never reach the developer's own machine.
  if (!sonde::test::in_guest()) {
    const std::string filter = GTEST_FLAG_GET(filter);
    GTEST_FLAG_SET(filter, filter + (filter.contains('-') ? ":" : "-") + "Guest*");
  }
  sonde::test::prepare_environment();
  sonde::test::register_cases();
  return RUN_ALL_TESTS();
}
