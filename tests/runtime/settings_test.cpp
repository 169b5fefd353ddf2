// Every config variable changes what sonde does. The variables come from the product's own table, so a new
// one fails here until it has a row in effects().

#include <csignal>
#include <map>

#include "artifact/config.h"
#include "base/text.h"
#include "harness/harness.h"

namespace sonde::test {
namespace {

using Scenario = std::function<Outcome(const Launch&)>;

// With the variable set to `value`, the scenario prints `changed`. Without it, it prints `usual`.
struct Effect {
  std::string value;
  Scenario scenario;
  std::string usual;
  std::string changed;
};

Scenario script(const std::string& text, const Words& flags = {}) {
  return [=](const Launch& launch) { return run_script(text, flags, launch); };
}

// The debug file appears after the stack's first print. Only a symbol table that is read again has names.
Outcome name_a_stack_twice(const Launch& launch) {
  const Scratch scratch;
  EXPECT_TRUE(succeeded(run_shell(
      fmt::format("objcopy --only-keep-debug {0} p.debug && objcopy -S --add-gnu-debuglink=p.debug {0} p && "
                  "mv p.debug later",
                  fixture("chain")),
      {.directory = scratch.path()})));
  return run_script(
      fmt::format(R"(tracepoint:syscalls:sys_enter_getppid /comm == "p"/ {{
                                     @[ustack(2)] = count();
                                     print(ustack(2));
                                     system("mv {0}/later {0}/p.debug; sleep 1.1; kill %d", cpid);
                                   }})",
                  scratch.path()),
      {"--unsafe", "--follow", "-c", fmt::format("sh -c '{}; exec sleep 60'", scratch.path("p"))}, launch);
}

// The process is there before sonde, and gone before its stack is printed.
Outcome name_a_stack_of_an_older_process(const Launch& launch) {
  const Process sleeper({"sleep", "60"});
  const std::string pid = std::to_string(sleeper.pid());
  EXPECT_TRUE(eventually([&] { return contents("/proc/" + pid + "/stat").contains("(sleep) S"); }));
  Process tracer({"sonde", "-p", pid, "-e", "tracepoint:signal:signal_deliver { @[ustack(1)] = count(); }"},
                 launch);
  EXPECT_TRUE(tracer.wait_until_attached());
  sleeper.send(SIGKILL);
  return tracer.finish();
}

Outcome cat_ten_digits(const Launch& launch) {
  const Scratch scratch;
  return run_script(fmt::format(R"(begin {{ cat("{}"); }})", scratch.write("digits", "0123456789")), {},
                    launch);
}

std::map<std::string, Effect> effects() {
  const std::string stack = "tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @[ustack] = count(); }";
  const Words mangled = {"-c", fixture("chain") + " mangled"};
  const Words show_ir = {"--mode", "codegen", "-d", "codegen"};
  const Scenario two_probes = script("interval:ms:1 { print(7); exit(); } interval:s:60 { }");
  const std::string print_own_name = "begin { print(str(curtask.mm.exe_file.f_path.dentry.d_name.name)); }";
  const std::string unstable = R"(WARNING: .*\[unstable-feature\])";
  return {
      {"cache_user_symbols",
       {"NONE", name_a_stack_twice, R"(@\[\n.*\n +0x)", R"(@\[\n.*\n +(leaf|middle)\+)"}},
      {"cpp_demangle", {"false", script(stack, mangled), "shop::Cart::add", "_ZN4shop4Cart3addEi"}},
      {"lazy_symbolication", {"true", name_a_stack_of_an_older_process, "nanosleep", R"(@\[\n +0x)"}},
      {"license", {"Dual MIT/GPL", script("begin { }", show_ir), R"(c"GPL\\00")", R"(c"Dual MIT/GPL\\00")"}},
      {"log_size",
       {"20", script("begin { }", {"-d", "verifier"}), R"(processed \d+ insns)", "raise log_size"}},
      {"max_bpf_progs", {"1", two_probes, "(?m)^7$", "too-many-programs"}},
      {"max_cat_bytes", {"4", cat_ten_digits, "0123456789", "0123(?!4)"}},
      {"max_map_keys",
       {"2", script("begin { @[1] = 1; @[2] = 2; @[3] = 3; }"), R"((?m)^@\[3\]: 3)", "raise max_map_keys"}},
      {"max_probes", {"1", two_probes, "(?m)^7$", "too-many-probes"}},
      {"max_strlen", {"4", script(print_own_name), "(?m)^sonde$", R"((?m)^sond\.\.$)"}},
      {"missing_probes",
       {"warn", script("tracepoint:no:such { } begin { exit(); }"), "ERROR: .*missing-probe",
        "WARNING: .*missing-probe"}},
      {"move_uprobes",
       {"false",
        script("uprobe:" + fixture("prologues") + ":f_guarded { }", {"-v", "-c", fixture("prologues")}),
        "f_guarded at .*, moved", R"((?m)f_guarded at file offset \w+$)"}},
      {"on_stack_limit",
       {"0", script("begin { $t = (pid, tid); print($t); }", show_ir),
        R"(\A(?![\s\S]*@scratch)[\s\S]*define )", "@scratch"}},
      {"perf_rb_pages",
       {"8192",
        script(R"(begin { system("grep -h -A3 '^map_type:.27' /proc/%d/fdinfo/*", pid); })", {"--unsafe"}),
        R"(max_entries:\s+(?!33554432)\d)", R"(max_entries:\s+33554432)"}},
      {"print_maps_on_exit", {"false", script("begin { @ = 1; print(7); }"), "@: 1", R"(\A7\s*\z)"}},
      {"quote_system_args",
       {"false", script(R"(begin { system("echo %s", strftime("a; echo b", nsecs)); })", {"--unsafe"}),
        "a; echo b", "a\nb"}},
      {"show_debug_info",
       {"true", script(stack, {"-c", fixture("inlining")}), R"((?m)serve\+\d+$)",
        R"(serve\+\d+@.*inlining\.c:\d+)"}},
      {"stack_mode", {"raw", script(stack, mangled), R"(leaf\+)", R"(@\[\n( *[0-9a-f]+\n)+\])"}},
      {"str_trunc_trailer",
       {"~", script("config = { max_strlen = 4 } " + print_own_name), R"(sond\.\.)", "sond~"}},
      {"unstable_dw_ustack",
       {"warn", script("begin { $s = dw_ustack; print(7); }"), R"(\A7\s*\z)", unstable}},
      {"unstable_import",
       {"warn", script(R"(import "stdlib"; begin { print(7); })"), R"(\A7\s*\z)", unstable}},
      {"unstable_macro", {"warn", script("macro m() { 7 } begin { print(m()); }"), R"(\A7\s*\z)", unstable}},
      {"unstable_map_decl",
       {"warn", script("let @ = hash(1); begin { print(7); }"), R"(\A7\s*\z)", unstable}},
      {"unstable_tseries",
       {"error", script("begin { @ = tseries(1, 1s, 5); }"), unstable, R"(ERROR: .*\[unstable-feature\])"}},
  };
}

class Setting : public testing::TestWithParam<std::string> {};

TEST_P(Setting, HasAnEffect) {
  const std::string& name = GetParam();
  const std::map<std::string, Effect> all = effects();
  ASSERT_TRUE(all.contains(name)) << "add a row for " << name << " to effects()";
  REQUIRE("root program:objcopy");

  const Effect& effect = all.at(name);
  const Outcome usual = effect.scenario({});
  EXPECT_TRUE(has_match(usual.out + usual.err, effect.usual)) << usual;
  EXPECT_FALSE(has_match(usual.out + usual.err, effect.changed)) << usual;
  const Outcome changed = effect.scenario({.env = {"BPFTRACE_" + upper_case(name) + "=" + effect.value}});
  EXPECT_TRUE(has_match(changed.out + changed.err, effect.changed)) << changed;
  EXPECT_FALSE(has_match(changed.out + changed.err, effect.usual)) << changed;
}

INSTANTIATE_TEST_SUITE_P(Every, Setting, testing::ValuesIn(artifact::config_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sonde::test
