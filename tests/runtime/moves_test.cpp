// A uprobe goes to a cheaper instruction only where the script cannot tell.

#include <gmock/gmock.h>

#include <map>

#include "harness/harness.h"

namespace sonde::test {
namespace {

using Distances = std::map<std::string, int>;
using testing::IsSupersetOf;

// Addresses are the same in each run. In the script, APP is the program.
Outcome trace_moved(const std::string& script, const std::string& moves = "true") {
  const std::string app = fixture("prologues");
  return run({"setarch", "-R", "sonde", "-v", "-e", replace_all(script, "APP", app), "-c", app},
             {.env = {"BPFTRACE_MOVE_UPROBES=" + moves}});
}

Distances distances_in(const Outcome& traced) {
  Distances distances;
  for (const auto& groups : find_all(traced.err, R"((?m)^Site .*:(\S+) at file offset \w+(.*)$)"))
    distances[groups[0]] =
        groups[1].starts_with(", moved") ? static_cast<int>(number_in(groups[1], R"((\d+))")) : 0;
  return distances;
}

// Checks that the script prints the same with moves as without.
Distances moves_of(const std::string& script) {
  const Outcome moved = trace_moved(script, "1");
  const Outcome unmoved = trace_moved(script, "0");
  EXPECT_TRUE(succeeded(unmoved));
  EXPECT_TRUE(printed(moved, unmoved.out)) << script;
  EXPECT_TRUE(moved.err.contains("The child exited with status 0")) << moved;
  EXPECT_THAT(distances_in(unmoved), testing::Each(testing::Pair(testing::_, 0)));
  return distances_in(moved);
}

testing::Matcher<Distances> are(const Distances& expected) { return IsSupersetOf(expected); }

TEST(PortableMoves, SkipOnlyWhatEveryCallRunsOnce) {
  REQUIRE("root");
  EXPECT_THAT(moves_of(R"(uprobe:APP:f_* { printf("%s\n", func); })"),
              are({{"f_cheap", 0},     {"f_guarded", 4},       {"f_unframed", 4},      {"f_branches", 8},
                   {"f_shuffles", 17}, {"f_forgets", 7},       {"f_restarts", 3},      {"f_framed_switch", 4},
                   {"f_leaf", 0},      {"f_stores", 0},        {"f_faults", 0},        {"f_loops", 0},
                   {"f_switches", 0},  {"f_loops_to_site", 0}, {"f_has_cold_part", 0}, {"f_threads", 0},
                   {"f_shared", 0},    {"f_taken", 0},         {"f_falls", 0},         {"f_second", 4}}));
  EXPECT_THAT(moves_of("uprobe:APP:f_falls { @ = count(); }"), are({{"f_falls", 0}}));
}

TEST(PortableMoves, LeaveArgumentsAndRegistersAsAtTheEntry) {
  REQUIRE("root");
  const std::string script =
      R"(uprobe:APP:f_* { print((probe, arg0, arg1, arg2, arg3, arg4, arg5, sarg0, reg("sp"),
                                                        usym(reg("ip")), reg("ip"), *uaddr("setting"))); })";
  EXPECT_THAT(moves_of(script),
              are({{"f_guarded", 4}, {"f_shuffles", 17}, {"f_restarts", 0}, {"f_forgets", 0}}));
  EXPECT_THAT(moves_of("uprobe:APP:f_* { for $i : 0..2 { print((func, $i, arg2, arg3)); } }"),
              are({{"f_shuffles", 17}, {"f_forgets", 7}}));
  EXPECT_THAT(moves_of(R"(uprobe:APP:f_* { print((func, reg("flags") & 0x8d5)); })"),
              are({{"f_guarded", 4}, {"f_branches", 0}}));
  EXPECT_THAT(moves_of("uprobe:APP:f_guarded { print(ctx->ip); }"), are({{"f_guarded", 0}}));
}

TEST(PortableMoves, UndoTheGrowthOfTheStack) {
  REQUIRE("root");
  const Distances moves = moves_of(R"(uprobe:APP:f_grows { print((sarg0, reg("sp"), ustack, dw_ustack)); })");
  if (unmet("linux>=7.3").empty() || in_guest()) EXPECT_THAT(moves, are({{"f_grows", 4}}));
}

TEST(PortableMoves, LeaveStacksAsAtTheEntry) {
  REQUIRE("root");
  for (const std::string stack : {"ustack", "ustack(1)", "ustack(build_id, 2)"}) {
    Distances moves = moves_of("uprobe:APP:f_* { print(" + stack + "); }");
    EXPECT_EQ(moves["f_branches"], 8);
    // The kernel adds the caller at a push of the frame pointer, and only some kernels do at endbr64. Where
    // sonde finds the caller itself, both can move.
    EXPECT_EQ(moves["f_guarded"] + moves["f_unframed"], stack == "ustack" ? 8 : 4);
  }
  EXPECT_THAT(moves_of("uprobe:APP:f_* { print(dw_ustack); }"), are({{"f_unframed", 4}, {"f_shuffles", 17}}));
}

// The handler of the fault makes this program one whose returns are mostly seen at waypoints.
TEST(PortableMoves, TakeReturnProbesAndSpansAlong) {
  REQUIRE("root");
  EXPECT_THAT(moves_of("uretprobe:APP:f_* { print((func, retval, ustack)); }"),
              are({{"f_guarded", 4}, {"f_branches", 8}, {"f_loops", 0}}));
  EXPECT_THAT(moves_of("span:uprobe:APP:f_* { print((func, arg0, arg2, sarg0, retval)); }"),
              are({{"f_guarded", 4}, {"f_shuffles", 17}, {"f_restarts", 3}, {"f_forgets", 0}}));
  // The kernel's return probe needs the return address on top of the stack.
  EXPECT_THAT(
      moves_of("span:uprobe:APP:f_grows, span:uprobe:APP:f_shuffles { print((func, arg0, retval)); }"),
      are({{"f_grows", 0}, {"f_shuffles", 17}}));
}

TEST(PortableMoves, KeepProbesInOrder) {
  REQUIRE("root");
  EXPECT_THAT(
      moves_of("u:APP:f_guarded { print(1); } ur:APP:f_guarded { print(3); } u:APP:f_guarded { print(2); }"),
      are({{"f_guarded", 4}}));
  EXPECT_THAT(moves_of("u:APP:f_guarded+4 { print(2); } u:APP:f_guarded { print(1); }"),
              are({{"f_guarded", 0}}));
  EXPECT_THAT(moves_of("u:APP:f_shuffles+3 { print(2); } u:APP:f_shuffles { print(1); }"),
              are({{"f_shuffles", 0}, {"f_shuffles+3", 0}}));
  EXPECT_THAT(moves_of("u:APP:f_forgets { print(1); } u:APP:f_forgets { print(arg0 + 1); }"),
              are({{"f_forgets", 0}}));
}

TEST(Moves, AreNotMadeFromAnOffsetOrAnAddress) {
  REQUIRE("root program:nm");
  const std::string address = find_all(run({"nm", fixture("prologues")}).out, R"((\w+) t f_guarded)")[0][0];
  for (const std::string& place : {std::string("f_guarded+0"), "0x" + address}) {
    EXPECT_THAT(moves_of("uprobe:APP:" + place + " { @ = count(); }"),
                testing::ElementsAre(testing::Pair(testing::_, 0)));
  }
}

TEST(PortableMoves, GoToALongNopWhereThatNeedsNoTrap) {
  REQUIRE("root");
  const bool is_new = unmet("linux>=7.3").empty();
  EXPECT_THAT(moves_of(R"(usdt:APP:mark { print((arg0, arg1, reg("ip"), reg("sp"), ustack, dw_ustack)); }
                          span:uprobe:APP:f_long_nop { print((arg0, retval)); })"),
              are({{"mark", is_new ? 1 : 0}, {"f_long_nop", is_new ? 4 : 0}}));
}

// In the second build, the old place of the cheap instruction is inside another.
class MovesInAnotherBuild : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE("root program:gcc");
    build("app", "endbr64");
    build("next", "mov %rdi, %rax; lea 1(%rsi), %rdi");
  }

  void build(const std::string& name, const std::string& start) const {
    const std::string source = fmt::format(
        R"(__asm__(".type work, @function; work: {}; push %rbx; pop %rbx; ret; .size work, . - work");
           void work(long, long);
           int main(void) {{ work(7, 8); }})",
        start);
    ASSERT_TRUE(succeeded(run({"gcc", scratch_.write(name + ".c", source), "-o", name}, here())));
  }
  [[nodiscard]] Launch here() const { return {.directory = scratch_.path()}; }

  static constexpr const char* kScript = "uprobe:./app:work { @[arg0, arg1] = count(); }";

 private:
  Scratch scratch_;
};

TEST_F(MovesInAnotherBuild, AreFoundAgainByABundle) {
  ASSERT_TRUE(succeeded(run_sonde({"--aot", "bundle", "-e", kScript}, here())));
  for (const int distance : {4, 7}) {
    const Outcome traced = run({"sonde-run", "-v", "-c", "./app", "bundle"}, here());
    EXPECT_TRUE(printed_match(traced, R"(^@\[7, 8\]: 1$)"));
    EXPECT_THAT(distances_in(traced), are({{"work", distance}}));
    ASSERT_TRUE(succeeded(run({"cp", "next", "app"}, here())));
  }
}

TEST_F(MovesInAnotherBuild, AreFoundAgainWhenTheFileIsReplaced) {
  Process tracer({"sonde", "-e", kScript}, here());
  ASSERT_TRUE(tracer.wait_until_attached());
  EXPECT_TRUE(succeeded(run_shell("./app && mv next app", here())));
  ASSERT_TRUE(tracer.wait_for("[binary-replaced]"));
  EXPECT_TRUE(succeeded(run({"./app"}, here())));
  EXPECT_TRUE(printed_match(tracer.stop(), R"(^@\[7, 8\]: 2$)"));
}

}  // namespace
}  // namespace sonde::test
