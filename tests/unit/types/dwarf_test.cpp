#include <gtest/gtest.h>

#include "host/host.h"
#include "layout_text.h"
#include "types/catalog.h"

namespace sonde::types {
namespace {

struct DebugInfo : testing::TestWithParam<const char*> {
  TypeTable table;
  std::unique_ptr<host::Host> host = host::make_system_host();
  Catalog catalog{table, *host};
  Scope scope{.binary = std::string(SHAPES) + GetParam()};
};

TEST_P(DebugInfo, LaysOutAClass) {
  const Type shape = catalog.find_type("struct Shape", scope);
  ASSERT_EQ(layout_text(shape),
            "id@0 int64; name@8 int8[8]; grid@16 int16[3][2]; on@28.0:1 uint32; trim@28.1:5 int32; "
            "whole@32 int32; half@32 int16; tint@36 enum Tint; next@40 struct Shape *");
  EXPECT_EQ(shape->size, 48U);
  EXPECT_TRUE(shape->field("name")->type->is_text);
  EXPECT_EQ(shape->field("next")->type->element, shape);
}

TEST_P(DebugInfo, KeepsTheSignOfEnumerators) {
  EXPECT_EQ(catalog.find_enumerator("kDark", scope).value_or(Enumerator{}).value, -2);
  EXPECT_EQ(catalog.find_enumerator("kBright", scope).value_or(Enumerator{}).value, 200);
  EXPECT_TRUE(catalog.find_type("enum Tint", scope)->is_signed);
}

TEST_P(DebugInfo, FindsAFunctionByAddress) {
  const uint64_t address = host->user_symbol(scope.binary, "measure").value().address;
  const Function measure = catalog.user_function(scope.binary, address + 1).value_or(Function{});
  ASSERT_EQ(measure.parameters.size(), 3U);
  EXPECT_EQ(measure.parameters[0].type,
            table.pointer(catalog.find_type("struct Shape", scope), Space::kUnknown, true));
  EXPECT_EQ(measure.parameters[1].type, table.floating(8));
  EXPECT_EQ(measure.parameters[2].name, "sides");
  EXPECT_EQ(measure.result, table.integer(8, true));
  EXPECT_FALSE(catalog.user_function(scope.binary, 1).has_value());
}

INSTANTIATE_TEST_SUITE_P(Dialects, DebugInfo, testing::Values("gcc5", "gcc2", "units", "clang"));

}  // namespace
}  // namespace sonde::types
