#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "host/binary/demangle.h"
#include "symbols/kernel_symbols.h"
#include "symbols/perf_map.h"
#include "symbols/symbol_table.h"

namespace sonde::symbols {
namespace {

std::string shown(const Symbol& symbol) {
  return fmt::format("{}+{} {}", symbol.name, symbol.offset, symbol.module);
}

TEST(Demangle, KnowsCppAndBothRustSchemes) {
  EXPECT_EQ(host::demangle("_ZN4shop4Cart3addEi"), "shop::Cart::add(int)");
  EXPECT_EQ(host::demangle("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE"),
            "core::ptr::drop_in_place<u8>");
  EXPECT_EQ(host::demangle("_RNvNtCs1234_4shop4cart3add"), "shop::cart::add");
  for (const char* name : {"main", "i", "_Z", "_Rubbish"}) EXPECT_EQ(host::demangle(name), name);
}

TEST(SymbolTable, PrefersPlainNamesAndRespectsSizes) {
  SymbolTable table;
  table.add("__GI___read", 0x100, 0x20);
  table.add("read", 0x100, 0x20);
  table.add("label", 0x108, 0);
  table.add("_Z1fv", 0x200, 4);
  table.sort();
  const auto name_at = [&](uint64_t address, bool demangles = true) {
    return table.find(address, demangles).value_or(SymbolTable::Match{}).name;
  };
  EXPECT_EQ(name_at(0x11f), "read");
  EXPECT_EQ(name_at(0x120), "");
  EXPECT_EQ(name_at(0xff), "");
  EXPECT_EQ(name_at(0x200), "f()");
  EXPECT_EQ(name_at(0x200, false), "_Z1fv");
}

TEST(KernelSymbols, NamesModulesAndNotGaps) {
  const KernelSymbols symbols(
      "0000000000000000 A percpu\nffffffffc0000000 t halt\t[kvm]\n"
      "ffffffff81000000 T first\nffffffff81000000 T alias\nffffffff81000100 T second\n");
  EXPECT_EQ(shown(symbols.find(0xffffffff81000010)), "first+16 kernel");
  EXPECT_EQ(shown(symbols.find(0xffffffffc0000001)), "halt+1 kvm");
  EXPECT_EQ(symbols.find(0xffffffffa0000000).name, "");
  EXPECT_EQ(symbols.find(0xffffffff81000010).size, 0x100U);
  EXPECT_EQ(symbols.find(8).name, "");
}

TEST(PerfMap, ReadsWholeLinesAsTheyAreAppended) {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const std::string first = "1000 20 JS:old name\n0x2000 10 hal";
  ASSERT_TRUE(write_file(path, first).has_value());
  PerfMap map(getpid());
  EXPECT_EQ(shown(map.find(0x1004)), "JS:old name+4 " + path);
  EXPECT_EQ(map.find(0x2000).name, "");
  EXPECT_TRUE(write_file(path, first + "f\n1000 8 new\n").has_value());
  EXPECT_EQ(map.find(0x2000).name, "half");
  EXPECT_EQ(map.find(0x1004).name, "new");
  unlink(path.c_str());
}

}  // namespace
}  // namespace sonde::symbols
