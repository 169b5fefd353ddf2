// How many instructions the verifier follows. It gives up at a million.

#include <map>

#include "harness/harness.h"

namespace sonde::test {
namespace {

// By program, in the order of the script.
std::vector<int64_t> verifier_work(Words arguments, const std::string& input = "") {
  arguments.insert(arguments.begin(), {"-q", "--dry-run", "-d", "verifier"});
  const Outcome loaded = run_sonde(arguments, {.env = {"BPFTRACE_LOG_SIZE=400"}, .input = input});
  EXPECT_TRUE(succeeded(loaded));
  std::vector<int64_t> counts;
  for (const auto& match : find_all(loaded.err, R"(processed (\d+) insns)"))
    counts.push_back(std::stoll(match[0]));
  return counts;
}

// What stands between << and >> is repeated, with # counting up and BIT testing one more bit of an argument.
const Words kShapes = {
    R"(printf("<<%s>>\n"<<, BIT ? "FLAG_#|" : "">>);)",
    R"(printf("<<%s>>\n"<<, BIT ? str(args.offset + #) : "none">>);)",
    R"(@key[0<<, BIT ? "a" : "">>] = count();)",
    R"($x = 0; <<if (BIT) { $x += POWER; }>> if ($x > 5) { @n = count(); })",
    R"($x = 0; <<if (BIT) { $x = $x * 3 + 1; } else if (args.fd == #) { $x = $x * 3 + 2; } else { $x *= 3; }>>
       @h = hist($x);)",
    R"(@l = lhist(0<< + (BIT ? POWER : 0)>>, 0, 100, 10);)",
    R"(@h = hist(0<< + (BIT != 0) * POWER>>);)",
    R"(@h = hist(0<< + 100 / BIT>>);)",
    R"(print((0<<, BIT != 0>>));)",
    R"(print((0<<, BIT && args.fd > # || args.whence == #>>));)",
    R"(<<$v# = 0;>> <<if (BIT) { $v# = # + 1; }>> <<if ($v# > 0) { @n = count(); }>>)",
    R"(<<$v# = nsecs;>> <<if ($v# > 5) { @n = count(); }>> <<if ($v# > 3) { @n = count(); }>>)",
    R"(<<$v# = nsecs > #;>> <<if ($v#) { @n = count(); }>> <<if (!$v#) { @n = count(); }>>)",
    R"(<<$s# = ""; if (BIT) { $s# = "yes"; }>> <<if ($s# == "yes") { @n = count(); }>>)",
    R"($x = 0; $s = str(args.offset); <<if ($s == "name#" || comm == "c#") { $x |= POWER; }>> @h = hist($x);)",
    R"(print((0<<, strncmp(comm, "a#", 2), strcontains(comm, "#"), errname(args.offset + #)>>));)",
    R"(<<$t# = BIT ? (1, "a") : (0, "");>> <<if ($t#.0 > 0) { @pair[$t#] = count(); }>>)",
    R"(@number[1] = 1; @text[1] = "a"; print((0<<, @number[#], @text[#], has_key(@text, #)>>));)",
    R"(for ($i : 0..4) { $y = 0; <<if (BIT) { $y += POWER; }>> if ($y > 5) { @n = count(); } })",
};

std::string expand(std::string shape, int times) {
  for (size_t open = 0; (open = shape.find("<<", open)) != std::string::npos;) {
    const size_t close = shape.find(">>", open);
    std::string repeated;
    for (int i = 0; i < times; ++i) {
      std::string once =
          replace_all(shape.substr(open + 2, close - open - 2), "BIT", "(args.offset & POWER)");
      once = replace_all(once, "POWER", std::to_string(int64_t{1} << i));
      repeated += replace_all(once, "#", std::to_string(i));
    }
    shape.replace(open, close + 2 - open, repeated);
  }
  return shape;
}

std::vector<int64_t> work_for_shapes(int times) {
  std::string script;
  for (const std::string& shape : kShapes)
    script += "tracepoint:syscalls:sys_enter_lseek /pid == cpid/ { " + expand(shape, times) + " }\n";
  return verifier_work({"-c", "/bin/true", "-"}, script);
}

TEST(PortableVerifierWork, GrowsLinearlyWithConditions) {
  REQUIRE("root");
  const std::vector<int64_t> few = work_for_shapes(6);
  const std::vector<int64_t> many = work_for_shapes(24);
  ASSERT_EQ(few.size(), kShapes.size());
  ASSERT_EQ(many.size(), kShapes.size());
  // Four times as many. Quadratic work would be 16 times as much.
  for (size_t i = 0; i < kShapes.size(); ++i) EXPECT_LT(many[i], 8 * few[i]) << kShapes[i];
}

TEST(PortableVerifierWork, ManyUsesOfAStackShareOneUnwinding) {
  REQUIRE("root");
  std::string uses;
  for (int i = 0; i < 60; ++i)
    uses += fmt::format("if (arg0 == {0}) {{ @[{0}, dw_ustack(2)] = count(); }}\n", i);
  const std::string script = fmt::format("uprobe:{}:app_fetch {{ {} }}", fixture("requests"), uses);
  const Outcome traced = run_script(script, {"-c", fixture("requests") + " serve"});
  EXPECT_TRUE(succeeded(traced));
  EXPECT_EQ(find_all(traced.out, R"(@\[(\d+), \n +app_fetch\+0\n +app_lookup\+\d+\n\]: 1\n)").size(), 60U)
      << traced;
  EXPECT_LT(verifier_work({"-e", script}).at(0), 300'000);
  EXPECT_LT(verifier_work(
                {"-e", "span:offcpu /pid == 1 && tid == 2/ { " + replace_all(uses, "arg0", "duration") + "}"})
                .at(0),
            100'000);
}

// For all of a tool's programs, on whichever guest kernel needs more. A change that takes half as much
// again should know why.
const std::map<std::string, int64_t> kMeasuredWork = {
    {"blockio", 388},     {"blocklat", 947},     {"cpuprofile", 24731}, {"cputrace", 11329},
    {"cpuwait", 712},     {"execs", 1633},       {"exits", 876},        {"fileio", 1458},
    {"funclat", 7675},    {"locks", 49405},      {"memleak", 297461},   {"offcpu", 52549},
    {"oomkills", 1881},   {"opens", 6099},       {"packetdrops", 87},   {"pagefaults", 184},
    {"rdmamr", 1855},     {"rdmasendlat", 1227}, {"signals", 1079},     {"slowcalls", 24774},
    {"slowsync", 2520},   {"softirqs", 525},     {"syscalls", 1396},    {"syserrors", 738},
    {"tcpconnects", 927}, {"tcpresends", 516},   {"tcpsessions", 1048}, {"threads", 50606},
    {"whyfail", 8498},
};

constexpr int64_t kSlack = 200;  // for the smallest

TEST(GuestVerifierWork, ToolsStayNearWhatWasMeasured) {
  ASSERT_TRUE(succeeded(run({"modprobe", "rpcrdma"})));
  const std::vector<std::string> tools = glob_paths(source_path("tools/*.bt"));
  EXPECT_EQ(tools.size(), kMeasuredWork.size());
  for (const std::string& tool : tools) {
    const std::string name = find_all(tool, R"((\w+)\.bt$)").at(0).at(0);
    Words arguments = {tool};
    if (name == "funclat" || name == "cputrace") arguments.insert(arguments.end(), {"libc", "getenv"});
    if (name == "slowcalls") arguments.insert(arguments.end(), {"libc", "getenv"});
    if (name == "whyfail") arguments.insert(arguments.end(), {"setsockopt", "tcp_setsockopt"});
    int64_t total = 0;
    for (const int64_t count : verifier_work(arguments)) total += count;
    EXPECT_GT(total, 0) << name;
    EXPECT_LE(total, kMeasuredWork.contains(name) ? (kMeasuredWork.at(name) * 3 / 2) + kSlack : 0) << name;
  }
}

}  // namespace
}  // namespace sonde::test
