#include "output/profile/flame_labels.h"

#include <gtest/gtest.h>

namespace sonde::output {
namespace {

TEST(FlameLabels, ShortenTheNamesOfCpp) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"shop::Cart::add(int, std::pair<int, char>) const", "shop::Cart::add"},
      {"void std::vector<int, std::allocator<int> >::_M_realloc_insert<int const&>(int const&)",
       "std::vector::_M_realloc_insert"},
      {"(anonymous namespace)::parse[abi:cxx11](char const*) [clone .isra.0]", "parse"},
      {"std::less<int>::operator()(int const&, int const&) const", "std::less::operator()"},
      {"shop::operator<<(std::ostream&, shop::Cart const&)", "shop::operator<<"},
      {"operator new(unsigned long)", "operator new"},
      {"run(int) const::{lambda(int)#1}::operator()(int) const", "run::{lambda#1}::operator()"},
      {"()", "()"},
  };
  for (const auto& [whole, expected] : cases) EXPECT_EQ(short_name(whole), expected);
}

TEST(FlameLabels, ShowTimesInMilliseconds) {
  const auto text = [](const char* unit, uint64_t period) {
    return weight_text(2500, unit_of(Profile({{.unit = unit}}), {.period = period}));
  };
  EXPECT_EQ(text("microseconds", 0), "2.500 ms");
  EXPECT_EQ(text("count", 1000), "2500 samples");
  EXPECT_EQ(text("bytes", 0), "2500 bytes");
  EXPECT_EQ(text("", 0), "2500");
}

}  // namespace
}  // namespace sonde::output
