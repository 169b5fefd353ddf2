#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "base/file.h"
#include "builtins/builtin.h"
#include "builtins/constants.h"

namespace sonde::builtins {
namespace {

TEST(BuiltinTable, EveryRowIsWholeAndHasItsOwnName) {
  std::set<std::string_view> names;
  for (const Family& family : families()) {
    for (const Builtin& builtin : family.builtins) {
      EXPECT_TRUE(names.insert(builtin.name).second) << builtin.name;
      EXPECT_TRUE(builtin.help.ends_with('.')) << builtin.name;
      EXPECT_NE(builtin.lower, nullptr) << builtin.name;
    }
  }
}

TEST(BuiltinTable, OnlyThoseThatChangeTheSystemAreUnsafe) {
  std::set<std::string_view> unsafe;
  for (const Family& family : families()) {
    for (const Builtin& builtin : family.builtins) {
      if (builtin.has(kUnsafe)) unsafe.insert(builtin.name);
    }
  }
  EXPECT_EQ(unsafe,
            (std::set<std::string_view>{"override", "signal", "signal_thread", "system", "write_user"}));
}

TEST(BuiltinTable, NumberedNamesShareARow) {
  EXPECT_EQ(find("arg0"), find("arg11"));
  EXPECT_EQ(find("sarg2")->name, "sargN");
  EXPECT_EQ(find("argN"), nullptr);
  EXPECT_EQ(find("arg99999999999"), nullptr);
  EXPECT_EQ(find("pid2"), nullptr);
}

TEST(BuiltinTable, SignaturesMarkWhatIsOptional) {
  EXPECT_EQ(signature(*find("str")), "str(address[, length])");
  EXPECT_EQ(signature(*find("printf")), "printf(format[, value...])");
}

TEST(BuiltinTable, TheManualIsGeneratedFromIt) {
  const std::string path = "../../../docs/library.md";
  if (std::getenv("SONDE_UPDATE") != nullptr) {
    ASSERT_TRUE(write_file(path, reference()));
  }
  EXPECT_EQ(read_file(path).value_or(""), reference())
      << "update it with: SONDE_UPDATE=1 ctest --test-dir build -R BuiltinTable";
}

TEST(BuiltinConstants, HaveTheValuesOfC) {
  EXPECT_EQ(constants().at("ENOENT"), 2);
  EXPECT_EQ(constants().at("SIGKILL"), 9);
  EXPECT_EQ(constants().at("O_CREAT"), 0100);
  EXPECT_EQ(signal_number("term"), 15);
  EXPECT_EQ(signal_number("SIGNOTHING"), std::nullopt);
}

}  // namespace
}  // namespace sonde::builtins
