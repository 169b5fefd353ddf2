// format(args) against what the kernel's own trace_pipe says of the same events.

#include <set>

#include "harness/harness.h"

namespace sonde::test {
namespace {

const Words kComparedEvents = {"sched:*",
                               "block:*",
                               "kmem:*",
                               "net:*",
                               "tcp:*",
                               "sock:*",
                               "skb:*",
                               "timer:hrtimer_*",
                               "syscalls:sys_*_openat",
                               "syscalls:sys_*_write",
                               "syscalls:sys_*_mmap",
                               "syscalls:sys_*_sched_yield"};

// Linux 6.1 leaves strings out of trace_pipe when it is told not to hash pointers.
bool hashes_pointers() { return !unmet("linux>=6.12").empty(); }

// The kernel finds a page's address from a variable of its own, which no record has.
std::string comparable(std::string line) {
  const char* const unknown =
      hashes_pointers() ? R"((=(?:[0-9a-f]{16}|\(____ptrval____\))))" : "(page=[0-9a-f]{16})";
  for (const Words& found : find_all(line, unknown)) line = replace_all(line, found[0], "?");
  return line;
}

// Runs the command with a trace instance of its own recording the events, and saves its trace_pipe.
std::string recorded_by_kernel(const std::string& command, const std::string& file) {
  std::string events;
  for (const std::string& pattern : kComparedEvents)
    events += " events/" + replace_all(pattern, ":", "/") + "/enable";
  return fmt::format(R"(set -e
      cd /sys/kernel/tracing/instances; mkdir compared; cd compared
      echo 0 | tee tracing_on options/context-info
      echo {:d} > options/hash-ptr
      echo 8192 > buffer_size_kb
      echo 1 | tee {} tracing_on
      {}; sleep 0.2
      echo 0 | tee tracing_on events/enable
      dd if=trace_pipe of={} bs=64k iflag=nonblock || true
      cd ..; rmdir compared)",
                     hashes_pointers(), events, command, file);
}

TEST(GuestTraceFormat, RecordsReadAsInTracePipe) {
  REQUIRE("x86_64");
  ASSERT_TRUE(succeeded(run({"modprobe", "null_blk"})));
  std::string probes;
  for (const std::string& pattern : kComparedEvents)
    probes += (probes.empty() ? "tracepoint:" : ", tracepoint:") + pattern;
  const Scratch scratch;
  const Outcome traced =
      trace_during({"-e", probes + R"( /comm == "eventful"/ { printf("%s %s\n", probe, format(args)); })"},
                   recorded_by_kernel(fixture("eventful") + " /dev/nullb0", scratch.path("pipe")));
  ASSERT_TRUE(succeeded(traced));

  std::set<std::string> expected;
  for (const std::string& line : lines(contents(scratch.path("pipe")))) expected.insert(comparable(line));
  std::set<std::string> events;
  std::set<std::string> wrong;
  for (const Words& found : find_all(traced.out, R"((?m)^tracepoint:(\w+):(\w+) (.*)$)")) {
    events.insert(found[1]);
    const std::string line = found[0] == "syscalls" ? found[2] : found[1] + ": " + found[2];
    if (!expected.contains(comparable(line)) && wrong.insert(found[1]).second) {
      const auto nearest = expected.lower_bound(comparable(line));
      ADD_FAILURE() << "not in trace_pipe: " << line
                    << "\nnext there:        " << (nearest == expected.end() ? "" : *nearest);
    }
  }
  for (const char* event :
       {"sched_switch", "sched_process_exec", "block_rq_issue", "block_bio_queue", "kmalloc", "mm_page_alloc",
        "net_dev_start_xmit", "tcp_probe", "sys_enter_openat", "sys_exit_mmap"}) {
    EXPECT_TRUE(events.contains(event)) << event;
  }
  EXPECT_GE(events.size(), 40);
}

TEST(PortableTraceFormat, SymbolicNamesStatesAndFlags) {
  REQUIRE("root");
  const Outcome traced = run_script(R"(
      tracepoint:sched:sched_switch /pid == cpid/ { @state[symbolic(args.prev_state)] = count(); }
      tracepoint:kmem:kmem_cache_alloc /pid == cpid/ { @flags[symbolic(args.gfp_flags)] = count(); })",
                                    {"-c", "sleep 0.05"});
  EXPECT_TRUE(printed_match(traced, R"(^@state\[S\]: \d+$)"));
  EXPECT_TRUE(printed_match(traced, R"(^@flags\[GFP_KERNEL\]: \d+$)"));
}

}  // namespace
}  // namespace sonde::test
