#include "providers/declarations.h"

#include <gtest/gtest.h>

namespace sonde::providers {
namespace {

TEST(Declarations, ConstLevelsCountFromThePointerInwards) {
  EXPECT_EQ(const_levels("const char * filename"), 1);
  EXPECT_EQ(const_levels("char const* text"), 1);
  EXPECT_EQ(const_levels("const char *const * argv"), 2);
  EXPECT_EQ(const_levels("char* const* argv"), 1);
  EXPECT_EQ(const_levels("const struct string& name"), 1);
  EXPECT_EQ(const_levels("char * buf"), 0);
  EXPECT_EQ(const_levels("char* const buf"), 0);
  EXPECT_EQ(const_levels("const char ** end"), 0);
  EXPECT_EQ(const_levels("const int constant"), 0);
  EXPECT_EQ(const_levels("struct vector<const char>& names"), 0);
}

}  // namespace
}  // namespace sonde::providers
