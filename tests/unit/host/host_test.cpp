#include "host/host.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"
#include "host/binary/binary_search.h"
#include "host/binary/elf_file.h"
#include "host/binary/process_maps.h"
#include "host/kernel/perf_events.h"
#include "support/fake_host.h"
#include "support/only_x86.h"

extern "C" int host_test_variable;
int host_test_variable = 0x11223344;

namespace sonde::host {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Wildcards, MatchAnyRun) {
  EXPECT_TRUE(wildcard_match("*", ""));
  EXPECT_TRUE(wildcard_match("vfs_*", "vfs_"));
  EXPECT_TRUE(wildcard_match("*a*b*", "xaxbx"));
  EXPECT_TRUE(wildcard_match("a*ab", "aabab"));
  EXPECT_FALSE(wildcard_match("ab*ba", "aba"));
  EXPECT_FALSE(wildcard_match("*b*a*", "ab"));
  EXPECT_FALSE(wildcard_match("a?c", "abc"));
}

TEST(KernelSymbols, AreSortedByAddressWithTheirModules) {
  const auto symbols = parse_kallsyms("c0 t late\t[kvm]\n10 T _text\n10 T alias\nbroken\n20 D data\n");
  ASSERT_EQ(symbols.size(), 4);
  EXPECT_EQ(symbols[0].name, "_text");
  EXPECT_EQ(symbols[1].name, "alias");
  EXPECT_FALSE(symbols[2].is_function);
  EXPECT_EQ(symbols[3].module, "kvm");
  EXPECT_EQ(symbols[3].address, 0xc0);
}

TEST(KernelSymbols, NameModulesAndNotGaps) {
  const Kallsyms symbols(
      "0000000000000000 A percpu\nffffffffc0000000 t halt\t[kvm]\n"
      "ffffffff81000000 T first\nffffffff81000000 T alias\nffffffff81000100 T second\n");
  EXPECT_EQ(symbols.find(0xffffffff81000010).value().symbol->name, "first");
  EXPECT_EQ(symbols.find(0xffffffff81000010).value().size, 0x100U);
  EXPECT_EQ(symbols.find(0xffffffffc0000001).value().symbol->module, "kvm");
  EXPECT_FALSE(symbols.find(0xffffffffa0000000));
  EXPECT_FALSE(symbols.find(8));
}

TEST(KernelSymbols, FunctionListDropsRepeatsAndInvalidEntries) {
  const auto functions = parse_function_list("b\na [m]\nb\n__ftrace_invalid_address___84\na\r\n");
  ASSERT_EQ(functions.size(), 3);
  EXPECT_EQ(functions[0].name, "a");
  EXPECT_EQ(functions[1].module, "m");
}

TEST(KernelTypes, FieldsAreFoundThroughUnnamedMembers) {
  FakeHost host;
  EXPECT_EQ(host.kernel_field("struct dentry", "d_name.len")->bit_offset, 12 * 8);
  EXPECT_EQ(host.kernel_field("struct mm_struct", "end_code")->bit_offset, 16 * 8);
  EXPECT_EQ(host.kernel_field("struct task_struct", "colour").error().code, ENOENT);
  EXPECT_EQ(host.kernel_field("struct task_struct", "mm.start_code").error().code, ENOENT);
}

TEST(KernelTypes, FieldsHaveTheirShape) {
  FakeHost host;
  const KernelField pid = host.kernel_field("struct task_struct", "pid").value();
  EXPECT_TRUE(pid.is_signed);
  EXPECT_EQ(pid.size, 4);
  const KernelField bit = host.kernel_field("struct task_struct", "in_iowait").value();
  EXPECT_EQ(bit.bit_offset, (36 * 8) + 1);
  EXPECT_EQ(bit.bit_count, 1);
  EXPECT_EQ(host.kernel_field("struct task_struct", "comm")->kind, KernelField::Kind::kText);
  EXPECT_EQ(host.kernel_field("struct task_struct", "mm")->kind, KernelField::Kind::kPointer);
  EXPECT_EQ(host.kernel_field("struct file", "f_path")->kind, KernelField::Kind::kAggregate);
}

TEST(KernelTypes, SizesAndEnumeratorsIncludeModules) {
  FakeHost host;
  EXPECT_EQ(host.kernel_type_size("pid_t").value(), 4);
  EXPECT_EQ(host.kernel_type_size("struct kvm_vcpu").value(), 8);
  EXPECT_EQ(host.kernel_enumerator("PIDTYPE_SID").value(), 3);
  EXPECT_EQ(host.kernel_enumerator("NONE").error().code, ENOENT);
  EXPECT_EQ(host.kernel_symbol("jiffies").value(), 0xffffffff82000000);
}

TEST(TraceFormats, KnowEveryKindOfField) {
  FakeHost host;
  host.add_tracepoint("a", "b",
                      "\tfield:__u8 addr[sizeof(struct in6_addr)];\toffset:8;\tsize:16;\tsigned:0;\n"
                      "\tfield:__data_loc u64[] list;\toffset:24;\tsize:4;\tsigned:0;\n"
                      "\tfield:__rel_loc char[] text;\toffset:28;\tsize:4;\tsigned:1;\n"
                      "\tfield:const char *const * argv;\toffset:32;\tsize:8;\tsigned:0;\n"
                      "\tfield:__data_loc cpumask_t mask;\toffset:40;\tsize:4;\tsigned:0;\n"
                      "\nprint fmt: \"%s\", not(valid\n");
  const TracepointFormat& format = *host.tracepoint_format("a", "b").value();
  ASSERT_EQ(format.fields.size(), 5);
  EXPECT_EQ(format.record_size, 44);
  EXPECT_TRUE(format.field("addr")->is_array);
  EXPECT_EQ(format.field("list")->type, "u64");
  EXPECT_EQ(format.field("text")->storage, TracepointFormat::Field::Storage::kRelLoc);
  EXPECT_EQ(format.field("argv")->type, "const char * const *");
  EXPECT_EQ(format.field("mask")->storage, TracepointFormat::Field::Storage::kDataLoc);
  EXPECT_FALSE(parse_tracepoint_format("no format at all"));
  for (const std::string& cut : {std::string(), std::string(1, '\0'), std::string("\"")})
    EXPECT_FALSE(parse_tracepoint_format("name: e\nID: 7\nformat:\n\tfield:char comm[" + cut + "8"));
}

perf_event_attr encoded(std::string_view name) {
  perf_event_attr attr{};
  EXPECT_TRUE(encode_perf_event(name, attr)) << name;
  return attr;
}

TEST(PerfEvents, GenericCacheAndRawEventsAreEncoded) {
  EXPECT_EQ(encoded("faults").type, PERF_TYPE_SOFTWARE);
  EXPECT_EQ(encoded("faults").config, PERF_COUNT_SW_PAGE_FAULTS);
  EXPECT_EQ(encoded("branch-misses").type, PERF_TYPE_HARDWARE);
  EXPECT_EQ(encoded("branch-misses").config, PERF_COUNT_HW_BRANCH_MISSES);
  EXPECT_EQ(encoded("ref-cycles").config, PERF_COUNT_HW_REF_CPU_CYCLES);
  EXPECT_EQ(encoded("dTLB-store-misses").type, PERF_TYPE_HW_CACHE);
  EXPECT_EQ(encoded("dTLB-store-misses").config, 0x10103);
  EXPECT_EQ(encoded("LLC-prefetches").config, 0x202);
  EXPECT_EQ(encoded("r01c2").type, PERF_TYPE_RAW);
  EXPECT_EQ(encoded("r01c2").config, 0x1c2);
}

TEST(PerfEvents, ModifiersChooseTheMode) {
  const auto excluded = [](std::string_view name) {
    const perf_event_attr attr = encoded(name);
    return std::pair(attr.exclude_user != 0, attr.exclude_kernel != 0);
  };
  EXPECT_EQ(excluded("cycles"), std::pair(false, false));
  EXPECT_EQ(excluded("cycles:u"), std::pair(false, true));
  EXPECT_EQ(excluded("r3c:k"), std::pair(true, false));
  EXPECT_EQ(excluded("cycles:uk"), std::pair(false, false));
}

// libpfm4 reads the variable once, so this runs in a process of its own.
TEST(PerfEventsDeathTest, VendorNamesComeFromLibpfm) {
  ONLY_ON_X86_64();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto encode_for_skylake = [] {
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    const perf_event_attr attr = encoded("BR_MISP_RETIRED.CONDITIONAL:u");
    std::_Exit(
        attr.type == PERF_TYPE_RAW && (attr.config & 0xffff) == 0x01c5 && attr.exclude_kernel != 0 ? 0 : 1);
  };
  EXPECT_EXIT(encode_for_skylake(), testing::ExitedWithCode(0), "");
}

TEST(PerfEventsDeathTest, LibpfmsModifiersAreKeptWhereverTheyStand) {
  ONLY_ON_X86_64();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto print_exclusions = [] {
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    for (const std::string modifiers : {"", ":u", ":k", ":uk", ":u=1", ":k:c=1", ":k=1:u", ":mg", ":mh"}) {
      const perf_event_attr attr = encoded("BR_MISP_RETIRED:CONDITIONAL" + modifiers);
      std::cerr << attr.exclude_user << attr.exclude_kernel << attr.exclude_host << attr.exclude_guest << " ";
    }
    std::cerr << encoded("BR_MISP_RETIRED:u:CONDITIONAL").exclude_kernel << "\n";
    std::_Exit(0);
  };
  EXPECT_EXIT(print_exclusions(), testing::ExitedWithCode(0),
              "^0000 0100 1000 0000 0100 1000 0000 0010 0001 1\n");
}

TEST(PerfEvents, AnUnknownNameGetsTheNearest) {
  perf_event_attr attr{};
  EXPECT_THAT(encode_perf_event("cycels", attr).error().help, HasSubstr("'cycles'"));
  EXPECT_FALSE(encode_perf_event("", attr));
}

TEST(Features, OnlyDocumentedOnesCanBeDisabled) {
  const auto features = parse_disabled_features("uprobe_multi,kprobe_multi").value();
  EXPECT_THAT(features, ElementsAre(Feature::kUprobeMulti, Feature::kKprobeMulti));
  EXPECT_FALSE(make_system_host({.disabled_features = features})->has(Feature::kUprobeMulti));
  EXPECT_FALSE(parse_disabled_features("btf"));
}

TEST(ProcessMaps, KeepExecutableRegions) {
  const std::vector<Region> regions = parse_executable_regions(
      "1000-2000 r--p 00000000 08:01 77   /a b\n2000-3000 r-xp 00001000 08:01 77   /a b\n5000-6000 rwxp "
      "00000000 00:00 0 \n");
  ASSERT_EQ(regions.size(), 2U);
  EXPECT_EQ(regions[0].path, "/a b");
  EXPECT_EQ(regions[0].offset, 0x1000U);
  EXPECT_EQ(regions[0].inode, 77U);
  EXPECT_EQ(regions[1].path, "");
}

TEST(ProcessMaps, ADeletedFileIsReachedThroughItsProcess) {
  const Region region =
      parse_executable_regions("00400000-00401000 r-xp 00000000 08:01 77  /a (deleted)\n").at(0);
  EXPECT_TRUE(region.is_deleted());
  EXPECT_EQ(region.unmarked_path(), "/a");
  EXPECT_EQ(region.link_in(7), "/proc/7/map_files/400000-401000");
}

TEST(Binaries, SymbolsLeadToTheirBytes) {
  const auto host = make_system_host();
  const UserSymbol symbol = host->user_symbol("/proc/self/exe", "host_test_variable").value();
  EXPECT_GE(symbol.size, sizeof(int));  // AddressSanitizer adds its padding
  EXPECT_TRUE(symbol.in_executable);
  EXPECT_EQ(read_as<int>(host->binary("/proc/self/exe").value()->bytes(symbol.address, 4), 0),
            host_test_variable);
  EXPECT_THAT(host->user_symbol("/proc/self/exe", "host_test_varaible").error().help,
              HasSubstr("host_test_variable"));
}

TEST(Binaries, AreFoundByName) {
  const auto host = make_system_host();
  EXPECT_THAT(host->find_binaries("libc", 0), ElementsAre(testing::EndsWith("/libc.so.6")));
  EXPECT_EQ(host->find_binaries("c", 0), host->find_binaries("libc.so.6", 0));
  EXPECT_THAT(host->find_binaries("sh", 0), ElementsAre(testing::EndsWith("/sh")));
  EXPECT_THAT(host->find_binaries("*", getpid()), testing::Contains(testing::EndsWith("/libc.so.6")));
  EXPECT_THAT(host->find_binaries("libno-such-library", 0), IsEmpty());
}

TEST(Binaries, AnIfuncOfLibcResolvesToOtherCode) {
  const auto host = make_system_host();
  const std::string path = host->find_binaries("libc", 0).at(0);
  const Binary& libc = *host->binary(path).value();
  EXPECT_FALSE(libc.is_executable);
  EXPECT_EQ(libc.find("strlen")->kind, Binary::Symbol::Kind::kIndirectFunction);
  const uint64_t address = host->resolve_ifunc(path, "strlen").value_or(0);
  EXPECT_NE(address, libc.find("strlen")->address);
  EXPECT_TRUE(address >= libc.text_begin && address < libc.text_end);
}

TEST(Binaries, DamagedFilesAreErrorsOrHaveNoSymbols) {
  const std::string path = testing::TempDir() + fmt::format("damaged.{}", getpid());
  for (const size_t size : {0, 3, 20, 64, 5000}) {
    ASSERT_TRUE(write_file(path, read_file("/proc/self/exe", size).value().substr(0, size)));
    const Result<Binary> binary = read_binary(path, {});
    EXPECT_TRUE(!binary || binary->symbols.empty()) << size;
  }
  unlink(path.c_str());
  EXPECT_EQ(read_binary("/", {}).error().code, ENOEXEC);
  EXPECT_FALSE(find_zip_member("PK\5\6", "member"));
  EXPECT_THAT(parse_library_cache("glibc-ld.so.cache1.1\xff\xff\xff\xff"), IsEmpty());
}

TEST(SystemHost, ABadBtfFileIsNamed) {
  EXPECT_THAT(make_system_host({.btf_path = "/etc/passwd"})->kernel_btf().error().message,
              HasSubstr("/etc/passwd"));
}

TEST(SystemHost, CountsCpus) {
  const auto host = make_system_host();
  EXPECT_EQ(host->online_cpus().size(), sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_LT(host->online_cpus().back(), host->possible_cpus());
}

}  // namespace
}  // namespace sonde::host
