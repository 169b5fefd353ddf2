#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/bytes.h"
#include "base/file.h"
#include "host/binary/demangle.h"
#include "host/binary/elf_file.h"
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
  SymbolTable table(
      {{"__GI___read", 0x100, 0x20}, {"read", 0x100, 0x20}, {"label", 0x108, 0}, {"_Z1fv", 0x200, 4}});
  const auto name_at = [&](uint64_t address, bool demangles = true) {
    return table.find(address, demangles).value_or(SymbolTable::Match{}).name;
  };
  EXPECT_EQ(name_at(0x11f), "read");
  EXPECT_EQ(name_at(0x120), "");
  EXPECT_EQ(name_at(0xff), "");
  EXPECT_EQ(name_at(0x200), "f()");
  EXPECT_EQ(name_at(0x200, false), "_Z1fv");
}

TEST(SymbolTable, NamesEveryAddressAsAProbeDoes) {
  host::Binary binary{.symbols = {{"__a", 0x100, 0x80},
                                  {"public_name", 0x100, 0x80},
                                  {"x", 0x100, 4},
                                  {"inner", 0x110, 0x10},
                                  {"overlaps", 0x170, 0x20}}};
  for (uint64_t address = 0x112; address < 0x160; address += 2)
    binary.symbols.push_back({"label", address, 0});
  SymbolTable table(binary.symbols);
  EXPECT_EQ(table.find(0x100, false)->name, "public_name");
  EXPECT_EQ(table.find(0x16f, false)->name, "public_name");
  for (uint64_t address = 0xf0; address < 0x1a0; ++address) {
    const host::Binary::Symbol* function = binary.function_at(address);
    EXPECT_EQ(table.find(address, false).value_or(SymbolTable::Match{}).name,
              function == nullptr ? "" : function->name)
        << address;
  }
}

TEST(PerfMap, IsNeitherALinkNorAFifo) {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const std::string real = path + ".real";
  ASSERT_TRUE(write_file(real, "1000 20 name\n").has_value());
  const auto name_once = [&](int made) {
    EXPECT_EQ(made, 0);
    PerfMap map(getpid(), [] { return std::vector{getuid()}; });
    std::string name(map.find(0x1000).name);
    unlink(path.c_str());
    return name;
  };
  EXPECT_EQ(name_once(symlink(real.c_str(), path.c_str())), "");
  EXPECT_EQ(name_once(link(real.c_str(), path.c_str())), "");
  EXPECT_EQ(name_once(mkfifo(path.c_str(), 0600)), "");
  EXPECT_EQ(name_once(rename(real.c_str(), path.c_str())), "name");
}

TEST(PerfMap, ReadsWholeLinesAsTheyAreAppended) {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const std::string first = "1000 20 JS:old name\n0x2000 10 hal";
  ASSERT_TRUE(write_file(path, first).has_value());
  PerfMap map(getpid(), [] { return std::vector{getuid()}; });
  EXPECT_EQ(shown(map.find(0x1004)), "JS:old name+4 " + path);
  EXPECT_EQ(map.find(0x2000).name, "");
  EXPECT_TRUE(write_file(path, first + "f\n1000 8 new\n").has_value());
  EXPECT_EQ(map.find(0x2000).name, "half");
  EXPECT_EQ(map.find(0x1004).name, "new");
  unlink(path.c_str());
}

TEST(PerfMap, FollowsAMapThatIsWrittenAgain) {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  ASSERT_TRUE(write_file(path, "1000 20 first\n3000 10 freed\n").has_value());
  PerfMap map(getpid(), [] { return std::vector{getuid()}; });
  EXPECT_EQ(map.find(0x1000).name, "first");
  for (const std::string name : {"short", "a name that makes the file longer than before"}) {
    EXPECT_TRUE(write_file(path, "1000 20 " + name + "\n").has_value());
    EXPECT_EQ(map.find(0x1000).name, name);
  }
  EXPECT_EQ(map.find(0x3000).name, "freed");
  unlink(path.c_str());
}

TEST(PerfMap, ReadsTheWholeRecordsOfAJitDump) {
  const auto words = [](std::initializer_list<uint64_t> all) {
    std::string bytes;
    for (const uint64_t word : all) bytes += bytes_of(word);
    return bytes;
  };
  const auto head = [](uint64_t kind, uint64_t size) { return kind | (size << 32); };
  const std::string header = words({0x4a695444, 40, 0, 0, 0});
  const std::string load = words({head(0, 64), 0, 0, 0x1000, 0x1000, 0x20, 0}) + std::string("planted\0", 8);
  const std::string move = words({head(1, 64), 0, 0, 0x5000, 0x1000, 0x5000, 0x20, 0});
  const auto name_at = [](const std::string& dump, uint64_t address) {
    PerfMap map(0, {}, std::make_shared<JitFiles>(JitFiles{.dump = host::memory_file(dump)}));
    return std::string(map.find(address).name);
  };
  EXPECT_EQ(name_at(header + load, 0x101f), "planted");
  EXPECT_EQ(name_at(header + load + move, 0x5004), "planted");
  EXPECT_EQ(name_at(header + load.substr(0, 60), 0x1000), "");
  EXPECT_EQ(name_at(header + words({head(0, 0), 0}) + load, 0x1000), "");
  EXPECT_EQ(name_at(load, 0x1000), "");
}

}  // namespace
}  // namespace sonde::symbols
