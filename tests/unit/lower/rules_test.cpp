#include <gtest/gtest.h>

#include "lower/core/inference.h"
#include "lower/values/arithmetic.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

class TypeRules : public testing::Test {
 protected:
  std::string joined(Type a, Type b) {
    const Type type = join(table, a, b);
    return type == nullptr ? "none" : describe(type);
  }
  Type s(uint32_t bytes) { return table.integer(bytes, true); }
  Type u(uint32_t bytes) { return table.integer(bytes, false); }

  types::TypeTable table;
};

TEST_F(TypeRules, MixedSignsWidenUntilBothFit) {
  EXPECT_EQ(joined(u(1), s(1)), "int16");
  EXPECT_EQ(joined(s(1), u(4)), "int64");
  EXPECT_EQ(joined(u(2), s(4)), "int32");
  EXPECT_EQ(joined(u(8), s(1)), "int64");
}

TEST_F(TypeRules, APositiveLiteralTakesTheOtherSign) {
  EXPECT_EQ(joined(table.flexible_integer(1), u(8)), "uint64");
  EXPECT_EQ(joined(s(1), table.flexible_integer(4)), "int32");
}

TEST_F(TypeRules, NestedTuplesWidenFieldByField) {
  const Type a = table.tuple({table.string(4), table.tuple({s(4), table.string(2)})});
  const Type b = table.tuple({table.string(8), table.tuple({s(1), table.string(30)})});
  EXPECT_EQ(joined(a, b), "(string[8], (int32, string[30]))");
  EXPECT_EQ(joined(a, table.tuple({table.string(4)})), "none");
  EXPECT_EQ(joined(s(1), table.string(1)), "none");
}

TEST_F(TypeRules, RecordsMatchByName) {
  EXPECT_EQ(joined(table.record({"a", "b"}, {s(1), s(2)}), table.record({"b", "a"}, {s(1), s(8)})),
            "(a=int64, b=int16)");
  EXPECT_EQ(joined(table.record({"a"}, {s(1)}), table.record({"c"}, {s(1)})), "none");
}

TEST_F(TypeRules, ArithmeticIsSignedWhereAResultMayBeNegative) {
  EXPECT_EQ(arithmetic_type(table, Arithmetic::kAdd, u(1), u(1)), u(8));
  EXPECT_EQ(arithmetic_type(table, Arithmetic::kSubtract, u(8), u(8)), s(8));
  EXPECT_EQ(arithmetic_type(table, Arithmetic::kDivide, u(8), s(1)), s(8));
  EXPECT_EQ(arithmetic_type(table, Arithmetic::kAnd, u(8), s(2)), u(8));
  EXPECT_EQ(arithmetic_type(table, Arithmetic::kShiftRight, u(4), s(1)), u(8));
}

TEST_F(TypeRules, TheShortFormCutsOnlyLargeParts) {
  const Type key = table.tuple({u(4), table.string(1024), table.string(16)});
  EXPECT_EQ(describe(short_type(table, key)), "(uint32, string[64], string[16])");
  EXPECT_EQ(short_type(table, table.string(64)), table.string(64));
}

TEST_F(TypeRules, WideningRunsDownAChainOfCopies) {
  Inference inference(table);
  Inferred first;
  Inferred second;
  Inferred third;
  first.copied_to = {&second};
  second.copied_to = {&third, &first};
  EXPECT_TRUE(inference.widen(first, table.string(9), {}));
  EXPECT_EQ(third.type, table.string(9));
  EXPECT_FALSE(inference.widen(third, s(1), {}));
}

}  // namespace
}  // namespace sonde::lower
