#include "artifact/old_commands.h"

#include <gmock/gmock.h>

namespace sonde::artifact {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<uint32_t> own(const std::string& call, size_t count) {
  return own_arguments_in_source(
      {.column = 3, .end_column = static_cast<uint32_t>(3 + call.size()), .text = "{ " + call + "; }"},
      count);
}

TEST(OldCommands, LiteralsAndParametersAreTheScriptsOwn) {
  EXPECT_THAT(own(R"x(system("%s, %s %s %s %s", "a\", (b", comm, str($1), $12, getopt("c", "d")))x", 5),
              ElementsAre(0, 2, 3, 4));
}

TEST(OldCommands, WhatIsInDoubtIsNot) {
  EXPECT_THAT(own(R"(system("%s %s %s", $x1, str($1 + arg0), pid ? "a" : comm))", 3), IsEmpty());
  EXPECT_THAT(own(R"(system("%c%s %s", 10, "a", comm))", 2), IsEmpty());
  EXPECT_THAT(own(R"(system("%s %s", "a", f(comm))", 2), IsEmpty());
  EXPECT_THAT(own(R"(system("%s %s", /* , "a", */ comm))", 3), IsEmpty());
  EXPECT_THAT(own_arguments_in_source({.column = 1, .end_column = 20}, 1), IsEmpty());
}

}  // namespace
}  // namespace sonde::artifact
