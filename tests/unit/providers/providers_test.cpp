#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "arch/arch.h"
#include "providers/list.h"
#include "providers/provider.h"
#include "providers/user/usdt_arguments.h"
#include "support/fake_host.h"
#include "support/only_x86.h"

namespace sonde::providers {
namespace {

using artifact::Hook;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Groups = std::vector<Group>;
using Names = std::vector<std::string>;

struct Providers : testing::Test {
  std::vector<Groups> bind_all(const std::vector<Request>& requests) {
    diagnostics = {};
    return providers::bind(requests, options, config, host, catalog, diagnostics);
  }

  Groups groups(const std::string& text, const Needs& needs = {}) {
    Groups result = bind_all({{.text = text, .needs = needs}})[0];
    EXPECT_EQ(said(), "") << text;
    return result;
  }

  artifact::Site site(const std::string& text) { return groups(text).at(0).sites.at(0); }

  Names names(const std::string& text) {
    Names result;
    for (const Group& group : groups(text)) {
      for (const artifact::Site& each : group.sites) result.push_back(each.name);
    }
    return result;
  }

  Argument field(const std::string& text, const std::string& name) {
    const Context context = groups(text, {.fields = {name}}).at(0).context;
    for (const Argument& argument : context.args.value_or(std::vector<Argument>{})) {
      if (argument.name == name) return argument;
    }
    ADD_FAILURE() << text << " has no " << name;
    return {.type = table.unknown()};
  }

  [[nodiscard]] std::string said() const {
    std::string text;
    for (const Diagnostic& each : diagnostics.all())
      text += fmt::format("{}: {}; {}\n", each.tag.name, each.message, each.fix);
    return text;
  }

  std::string refusal(const std::string& text) {
    bind_all({{.text = text}});
    EXPECT_EQ(diagnostics.error_count(), 1) << text;
    return said();
  }

  std::string listed(std::string_view search, bool verbose = false) {
    options.verbose = verbose;
    return list(search, options, config, host).value().text;
  }

  host::FakeHost host;
  types::TypeTable table;
  types::Catalog catalog{table, host};
  Options options;
  artifact::Config config;
  Diagnostics diagnostics;
};

TEST_F(Providers, NamesakesAreOneSiteOfAKprobeAndTooManyForFentry) {
  host.add_kernel_symbol({.address = 0xffffffff81000800, .name = "vfs_read"});
  EXPECT_THAT(names("kprobe:vfs_r*"), ElementsAre("kprobe:vfs_read"));
  EXPECT_EQ(listed("kprobe:vfs_read", true), "kprobe:vfs_read\n    2 functions have this name\n");
  EXPECT_THAT(refusal("fentry:vfs_read"), HasSubstr("2 functions of vmlinux have the name 'vfs_read'"));
  EXPECT_THAT(refusal("span:fentry:vfs_r*"), HasSubstr("leaves out vfs_read"));
  EXPECT_THAT(listed("fentry:vfs_*"), testing::Not(HasSubstr("vfs_read")));
  bind_all({{.text = "fentry:vfs_*"}});
  EXPECT_THAT(said(), testing::StartsWith("probe-skipped: fentry cannot tell apart"));
}

TEST_F(Providers, FentryReachesTheNamesakeInEachModuleOrNone) {
  host.add_kernel_symbol({.address = 0xffffffffc0000100, .name = "vfs_read", .module = "kvm"});
  EXPECT_THAT(refusal("fentry:vfs_read"), HasSubstr("BTF does not describe the one in kvm"));
  EXPECT_THAT(names("fentry:vmlinux:vfs_read"), ElementsAre("fentry:vmlinux:vfs_read"));
  EXPECT_THAT(refusal("kprobe:vmlinux:kvm_vcpu_halt"), HasSubstr("it is in kvm"));
}

TEST_F(Providers, SimpleProbesReadNothingOfTheMachine) {
  for (const char* text : {"BEGIN", "end", "i:1s", "p:hz:99", "s:cs", "t:sched:sched_switch", "u:app:main"})
    groups(text);
  EXPECT_THAT(host.reads, IsEmpty());
}

TEST_F(Providers, TimersTakeEveryUnit) {
  EXPECT_EQ(site("interval:s:2").period, 2'000'000'000);
  EXPECT_EQ(site("interval:hz:4").period, 250'000'000);
  EXPECT_EQ(site("i:10ms").name, "interval:us:10000");
  EXPECT_EQ(site("profile:us:1e3").period, 1'000'000);
  EXPECT_EQ(site("profile:hz:99").frequency, 99);
}

TEST_F(Providers, PerfEventsTakeAPeriodOrAFrequency) {
  host.missing_features.clear();
  EXPECT_EQ(site("software:faults:").period, 100);
  EXPECT_EQ(site("hardware:cache-misses:1e6").period, 1'000'000);
  const artifact::Site sampled = site("h:cycles:u:99hz");
  EXPECT_EQ(sampled.symbol, "cycles:u");
  EXPECT_EQ(sampled.frequency, 99);
  EXPECT_EQ(sampled.period, 0);
}

TEST_F(Providers, ParametersAndQuotesShapeTheName) {
  options.parameters = {"/bin/app", "parse"};
  EXPECT_THAT(names("uprobe:$1:$2_body"), ElementsAre("uprobe:/bin/app:parse_body"));
  EXPECT_THAT(names("first=u:\"/bin/app\":cpp:\"shape::area\""),
              ElementsAre("uprobe:/bin/app:cpp:_ZN5shape4areaEi"));
  EXPECT_EQ(site("u:app:shape::area(int)").symbol, "shape::area(int)");
}

TEST_F(Providers, EachMistakeIsToldItsFix) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"kprob:f", "did you mean 'kprobe'"},
      {"kprobe:vfs_raed", "did you mean 'vfs_read'"},
      {"kprobe:nfs:f", "modprobe nfs"},
      {"kprobe:kvm:vfs_read", "it is in vmlinux"},
      {"kprobe:f+256", "beyond the end"},
      {"kretprobe:f+4", "cannot have an offset"},
      {"kprobe:0xffffffff81000000", "--unsafe"},
      {"fentry:f", "use a kprobe"},
      {"t:syscalls:openat", "tracepoint:syscalls:sys_enter_openat"},
      {"t:syscalls:sys_enter_fstat", "sys_enter_newfstat"},
      {"t:shed:sched_switch", "tracepoint:sched:sched_switch"},
      {"t:sched_switch", "tracepoint:sched:sched_switch"},
      {"t:syscalls:sched_wakeup", "tracepoint:sched:sched_wakeup"},
      {"rt:sched_swich", "did you mean 'sched_switch'"},
      {"rt:sched:sched_switch", "rawtracepoint:vmlinux:sched_switch"},
      {"interval:1", "interval:1s"},
      {"interval:1:s", "interval:s:1"},
      {"interval:s:0", "above zero"},
      {"interval:s:1e11", "too long"},
      {"profile:99hz", "profile:hz:99"},
      {"software:cycles", "write hardware:cycles"},
      {"software:fautls:1", "did you mean 'faults'"},
      {"hardware:cycles", "task-clock"},
      {"watchpoint:0x1000:3:w", "1, 2, 4 and 8"},
      {"watchpoint:0x1001:8:w", "watch 0x1000"},
      {"watchpoint:0x1000:8:wx", "w, rw and x"},
      {"uprobe:app", "uprobe:BINARY:FUNCTION"},
      {"uprobe:app:mian", "did you mean 'main'"},
      {"uprobe:app:area", "cpp:\"shape::area\""},
      {"uprobe:app:counter", "data, not code"},
      {"uprobe:app:main+64", "has 64 bytes"},
      {"uprobe:app@main.c:3", "-g"},
      {"uprobe:*:main", "-p PID"},
      {"uprobe:$1:main", "$1"},
      {"usdt:app:tock", "did you mean 'tick'"},
      {"iter:tsak", "did you mean 'task'"},
      {"self:signal:SIGKILL", "SIGUSR1"},
      {"span:syscal:read", "did you mean 'syscall'"},
      {"span:syscall:raed", "did you mean 'read'"},
      {"begin:now", "too many parts"},
  };
  for (const auto& [text, fix] : cases) EXPECT_THAT(refusal(text), HasSubstr(fix)) << text;
}

TEST_F(Providers, AKernelWithoutKprobesIsBlamedOnce) {
  host.missing_features.insert(host::Feature::kKprobes);
  bind_all({{.text = "kprobe:f"}, {.text = "kretprobe:unheard_of"}});
  EXPECT_EQ(said(),
            "unsupported-probe: this kernel has no kprobes; it was built without CONFIG_KPROBE_EVENTS\n");
  options.assume_present = true;
  EXPECT_THAT(names("kprobe:unheard_of"), ElementsAre("kprobe:unheard_of"));
}

TEST_F(Providers, MissingProbesRelaxesOnlyWhatIsMissing) {
  config.missing_probes = artifact::Config::Policy::kWarn;
  EXPECT_THAT(bind_all({{.text = "kprobe:absent"}})[0], IsEmpty());
  EXPECT_EQ(diagnostics.all().at(0).severity, Severity::kWarning);
  config.missing_probes = artifact::Config::Policy::kAllow;
  host.reads.clear();
  EXPECT_THAT(groups("kprobe:absent"), IsEmpty());
  EXPECT_THAT(host.reads, ElementsAre("functions"));
  EXPECT_THAT(groups("t:no:such"), IsEmpty());
  EXPECT_THAT(refusal("interval:weeks:1"), HasSubstr("malformed-probe"));
}

TEST_F(Providers, SitesShareAProgramWhenTheyAgreeOnWhatIsUsed) {
  EXPECT_EQ(groups("t:sched:*").size(), 1);
  EXPECT_EQ(groups("u:app:parse_*", {.numbered = true}).size(), 1);
  EXPECT_THAT(host.reads, ElementsAre("events"));
  EXPECT_EQ(groups("t:sched:*", {.fields = {"pid"}}).size(), 3);
  EXPECT_EQ(groups("t:syscalls:sys_enter_*e", {.fields = {"fd"}}).size(), 1);
  EXPECT_EQ(groups("fentry:vfs_*").size(), 3);
}

TEST_F(Providers, PlainFieldsNeedNoBtf) {
  EXPECT_EQ(field("t:sched:sched_switch", "next_pid").type, table.integer(4, true));
  EXPECT_EQ(field("t:sched:sched_switch", "next_comm").type, table.array(table.integer(1, false), 16, true));
  EXPECT_EQ(field("t:sched:sched_process_exec", "filename").place.kind, Place::Kind::kDataLoc);
  EXPECT_EQ(field("t:syscalls:sys_enter_openat", "filename").type->space, types::Space::kUser);
  EXPECT_EQ(field("t:syscalls:sys_enter_openat", "dfd").type, table.integer(8, false));
  EXPECT_EQ(field("t:sched:sched_switch", "common_pid").place.kind, Place::Kind::kUnavailable);
  EXPECT_FALSE(host.reads.contains("btf"));
}

TEST_F(Providers, ManySyscallsGoThroughTheRawHook) {
  ONLY_ON_X86_64();
  const Groups all = groups("t:syscalls:sys_enter_*");
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].context.hook, Hook::kSyscallEnter);
  EXPECT_EQ(all[0].sites.at(2).symbol, "sys_enter_newfstat");
  EXPECT_EQ(all[0].sites.at(2).syscall, 5);
  EXPECT_THAT(host.reads, ElementsAre("events"));
  EXPECT_EQ(field("t:syscalls:sys_exit_*", "ret").place, (Place{.offset = 8, .is_signed = true}));
}

TEST_F(Providers, TheRawHookTakesAllOfAScriptsSyscallsOrNone) {
  const Request wildcard{.text = "t:syscalls:sys_enter_*"};
  const auto moved =
      bind_all({wildcard, {.text = "t:syscalls:sys_enter_openat", .needs = {.fields = {"mode"}}}});
  EXPECT_EQ(moved[1].at(0).context.args.value_or(std::vector<Argument>{}).at(4).place,
            (Place{.kind = Place::Kind::kMemory, .displacement = arch::kSyscallArguments[3]}));
  const auto kept = bind_all({wildcard, {.text = "t:syscalls:sys_enter_read", .needs = {.record = true}}});
  EXPECT_EQ(kept[0].at(0).context.hook, Hook::kTracepoint);
}

TEST_F(Providers, ASyscallOfUnknownNumberKeepsItsTracepoint) {
  host.add_tracepoint("syscalls", "sys_enter_zfuture", "\nprint fmt: \"\"\n");
  const Groups all = groups("t:syscalls:sys_enter_*");
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[1].context.hook, Hook::kTracepoint);
}

TEST_F(Providers, KernelFunctionsKnowTheirModules) {
  EXPECT_THAT(names("k:kvm:*"), ElementsAre("kprobe:kvm:kvm_vcpu_halt"));
  EXPECT_THAT(names("kfunc:kvm_vcpu_halt"), ElementsAre("fentry:kvm:kvm_vcpu_halt"));
  EXPECT_THAT(names("rt:kvm_*"), ElementsAre("rawtracepoint:kvm:kvm_entry"));
  EXPECT_THAT(names("fexit:bpf:filter"), ElementsAre("fexit:bpf:7:filter", "fexit:bpf:9:filter"));
  EXPECT_THAT(names("k:*e"), ElementsAre("kprobe:by_value", "kprobe:schedule", "kprobe:vfs_write"));
}

TEST_F(Providers, AStructByValueTakesTwoWords) {
  EXPECT_EQ(field("fentry:by_value", "after").place, (Place{.offset = 16, .size = 4, .is_signed = true}));
  EXPECT_EQ(groups("fexit:by_value", {.retval = true}).at(0).context.retval.value_or(Argument{}).place.offset,
            24);
}

TEST_F(Providers, UserSitesHaveFileOffsets) {
  EXPECT_EQ(site("uprobe:libc:strlen").file_offset, 0x1800);
  EXPECT_EQ(site("usdt:app:tick").semaphore_offset, 0x3020);
  EXPECT_EQ(site("iter:task:list").target, "/sys/fs/bpf/list");
  options.unsafe = true;
  EXPECT_EQ(site("uprobe:app:0x1104").symbol_offset, 4);
}

TEST_F(Providers, TheKernelsReturnProbeIsUsedOnlyWhereItIsSafe) {
  ONLY_ON_X86_64();
  EXPECT_FALSE(groups("uretprobe:app:f").at(0).context.uses_waypoints);
  const Group go = groups("uretprobe:goapp:main.main").at(0);
  EXPECT_TRUE(go.context.uses_waypoints);
  EXPECT_EQ(go.entry_sites.at(0).waypoints.at(0).kind, artifact::Waypoint::Kind::kEntry);
  EXPECT_EQ(go.sites.at(0).waypoints.at(0).kind, artifact::Waypoint::Kind::kReturn);
  host.missing_features.insert(host::Feature::kReturnProbesUnderSeccomp);
  EXPECT_TRUE(groups("uretprobe:app:f").at(0).context.uses_waypoints);
}

TEST_F(Providers, SpansPairEntriesWithReturns) {
  const Group syscall = groups("span:syscall:fstat", {.numbered = true}).at(0);
  EXPECT_EQ(syscall.entry_sites.at(0).symbol, "sys_enter_newfstat");
  EXPECT_EQ(syscall.sites.at(0).symbol, "sys_exit_newfstat");
  EXPECT_EQ(syscall.entry_context.numbered.size(), 2);
  const Group function = groups("span:uprobe:app:parse*").at(0);
  EXPECT_EQ(function.entry_context.hook, Hook::kUprobe);
  EXPECT_EQ(function.context.hook, Hook::kUretprobe);
  EXPECT_EQ(function.entry_sites.at(1).name, "span:uprobe:/bin/app:parse_header");
  EXPECT_EQ(groups("span:syscall:*").at(0).entry_context.hook, Hook::kSyscallEnter);
  EXPECT_EQ(groups("span:offcpu").at(0).context.numbered.size(), 4);
}

TEST_F(Providers, LimitsAreChecked) {
  bind_all({{.text = "iter:task"}, {.text = "begin"}});
  EXPECT_THAT(said(), HasSubstr("iterator-not-alone"));
  host::Binary large{.path = "/bin/large", .segments = {{.file_size = 0x2000, .is_code = true}}};
  for (uint64_t address = 0; address < 2000; ++address)
    large.symbols.push_back({.name = "f", .address = address});
  host.add_binary(large);
  EXPECT_EQ(groups("u:large:*").at(0).sites.size(), 2000);
  host.missing_features.insert(host::Feature::kUprobeMulti);
  EXPECT_THAT(refusal("u:large:*"), HasSubstr("max_probes = 2000"));
  config.max_probes = 2;
  EXPECT_THAT(refusal("t:syscalls:sys_enter_*"), HasSubstr("has 6 probes"));
}

TEST_F(Providers, UsdtArgumentsTakeEveryForm) {
  ONLY_ON_X86_64();
  constexpr auto kMemory = Place::Kind::kMemory;
  constexpr auto kUser = types::Space::kUser;
  const std::vector<std::pair<std::string, Place>> cases{
      {"-4@%edi", {.offset = arch::kCallArguments[0], .size = 4, .is_signed = true}},
      {"1@%ah", {.offset = arch::kResult + 1, .size = 1}},
      {"1@%sil", {.offset = arch::kCallArguments[1], .size = 1}},
      {"2@%r9w", {.offset = arch::kCallArguments[5], .size = 2}},
      {"%r10", {.offset = arch::kSyscallArguments[3]}},
      {"8f@%rax", {.offset = arch::kResult}},
      {"1@$-1", {.kind = Place::Kind::kImmediate, .size = 1, .displacement = 255}},
      {"8@$counter", {.kind = Place::Kind::kImmediate, .displacement = 0x4010}},
      {"8@-0x10(%rsp)",
       {.kind = kMemory, .offset = arch::kStackPointer, .displacement = -16, .space = kUser}},
      {"8@4(%rdi, %rsi, 8)",
       {.kind = kMemory,
        .offset = arch::kCallArguments[0],
        .displacement = 4,
        .index_offset = arch::kCallArguments[1],
        .scale = 8,
        .space = kUser}},
      {"8@4+counter(%rip)",
       {.kind = kMemory, .offset = arch::kInstructionPointer, .displacement = 0x3014, .space = kUser}},
      {"8@counter(,%rax,4)",
       {.kind = kMemory,
        .offset = arch::kInstructionPointer,
        .displacement = 0x3010,
        .index_offset = arch::kResult,
        .scale = 4,
        .space = kUser}},
  };
  const host::Binary& app = *host.binary("/bin/app").value();
  for (const auto& [text, place] : cases)
    EXPECT_EQ(parse_usdt_arguments(text, app, 0x1000, nullptr).at(0).place, place) << text;
  for (const char* text : {"8f@%xmm0", "8@gone(%rip)", "3@%rax", "8@(", "8@", "8@%fs:x@tpoff"}) {
    EXPECT_EQ(parse_usdt_arguments(text, app, 0x1000, nullptr).at(0).place.kind, Place::Kind::kUnavailable)
        << text;
  }
}

TEST_F(Providers, ListingTakesPatternsAndLists) {
  EXPECT_EQ(listed("*vfs_o*"), "fentry:vmlinux:vfs_open\nkprobe:vfs_open\n");
  EXPECT_EQ(listed("s:cs,t:*:*exec"), "software:cs:\ntracepoint:sched:sched_process_exec\n");
  EXPECT_EQ(listed("usdt:/bin/app"), "usdt:/bin/app:app:tick\n");
  EXPECT_FALSE(list("uprobe:/absent:*", options, config, host));
  EXPECT_EQ(listed("hardware:*"), "");
  EXPECT_EQ(listed("t:no:such"), "");
  EXPECT_EQ(listed("struct p*h"), "struct path\n");
}

TEST_F(Providers, VerboseListingShowsArgumentsAndDefinitions) {
  EXPECT_EQ(listed("fexit:vfs_open", true),
            "fexit:vmlinux:vfs_open\n    struct path * path\n    struct file * file\n    int retval\n");
  EXPECT_EQ(listed("rt:sys_exit", true),
            "rawtracepoint:vmlinux:sys_exit\n    struct pt_regs * regs\n    long ret\n");
  EXPECT_EQ(listed("t:sched:sched_wakeup", true),
            "tracepoint:sched:sched_wakeup\n    char comm[16]\n    pid_t pid\n");
  EXPECT_EQ(listed("iter:task", true), "iter:task\n    struct task_struct * task\n");
  EXPECT_EQ(listed("struct path", true), "struct path {\n\tvoid *mnt;\n\tstruct dentry *dentry;\n};\n\n");
}

}  // namespace
}  // namespace sonde::providers
