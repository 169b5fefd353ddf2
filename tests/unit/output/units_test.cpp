#include "output/print/units.h"

#include <gtest/gtest.h>

namespace sonde::output {
namespace {

std::string duration(__int128 nanoseconds, uint64_t least_unit = 1) {
  Buffer text;
  put_duration(text, nanoseconds, least_unit);
  return text.str();
}

TEST(Units, ADurationTakesTheUnitThatKeepsItBelowAThousand) {
  EXPECT_EQ(duration(0), "0 ns");
  EXPECT_EQ(duration(999), "999 ns");
  EXPECT_EQ(duration(1000), "1.0 us");
  EXPECT_EQ(duration(999'949), "999.9 us");
  EXPECT_EQ(duration(999'950), "1.0 ms");
  EXPECT_EQ(duration(-50'160'000), "-50.2 ms");
  EXPECT_EQ(duration(UINT64_MAX), "18446744073.7 s");
  EXPECT_EQ(duration(412, 1000), "0.4 us");
}

TEST(Units, ComeFromTheCompilerOrFromTheLastWordOfAName) {
  const artifact::Map map{.name = "@wait_us"};
  const artifact::Column unnamed;
  const artifact::Column calls{.name = "calls"};
  const artifact::Column timed{.is_in_nanoseconds = true};
  EXPECT_EQ(nanoseconds_in(unit_of(map, nullptr)), 1000);
  EXPECT_EQ(unit_of(map, &unnamed), "microseconds");
  EXPECT_EQ(unit_of(map, &calls), "");
  EXPECT_EQ(unit_of(map, &timed), "nanoseconds");
  EXPECT_EQ(nanoseconds_in(unit_of({.name = "@bytes"}, nullptr)), 0);
  EXPECT_EQ(unit_of({.name = "@status"}, nullptr), "");
}

}  // namespace
}  // namespace sonde::output
