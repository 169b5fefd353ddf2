// The RDMA tools on NFS over soft-RoCE, against what the kernel's own trace_pipe says of the same events.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/fd.h"
#include "harness/harness.h"

namespace sonde::test {
namespace {

using Totals = std::map<std::string, int64_t>;

constexpr const char* kTracing = "/sys/kernel/tracing";

// With the share unmounted nothing else is sent, so both tracers see the same events.
constexpr const char* kNfsWork = R"(
    nfs-rdma-up &&
    dd if=/dev/zero of=/mnt/nfs/data bs=64k count=20 oflag=direct &&
    dd if=/mnt/nfs/data of=/dev/null bs=128k iflag=direct &&
    ls -l /mnt/nfs && umount /mnt/nfs)";

std::string drain_trace_pipe() {
  const Fd pipe(open(fmt::format("{}/trace_pipe", kTracing).c_str(), O_RDONLY | O_NONBLOCK));
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(pipe.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), size);
  }
  return text;
}

// The entries of one of sonde's maps, by the text of their keys.
Totals entries_of(const Outcome& outcome, const std::string& map) {
  Totals totals;
  for (const Words& entry : find_all(outcome.out, "(?m)^@" + map + R"(\[(.*)\]: (\d+)$)")) {
    totals[entry[0]] = std::stoll(entry[1]);
  }
  return totals;
}

// How many values each histogram of a map holds.
Totals sizes_of(const Outcome& outcome, const std::string& map) {
  Totals totals;
  for (const Words& histogram : find_all(outcome.out, "@" + map + R"(\[(.*)\]: *\n((?:.*\|\n)+))")) {
    for (const Words& bucket : find_all(histogram[1], R"((\d+) \|[@ ]*\|)")) {
      totals[histogram[0]] += std::stoll(bucket[0]);
    }
  }
  return totals;
}

class GuestRdma : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE("program:exportfs");
    ASSERT_TRUE(succeeded(run({"modprobe", "rpcrdma"})));
  }

  // Runs a tool, and has the kernel record the events that match the glob, during the same work.
  void trace_both_ways(const Words& arguments, const std::string& events) {
    const auto enable = [&](int value) {
      const std::string command =
          fmt::format("echo {} | tee {}/events/rpcrdma/{}/enable", value, kTracing, events);
      EXPECT_TRUE(succeeded(run_shell(command)));
    };
    drain_trace_pipe();
    enable(1);
    tool = trace_during(arguments, [&] {
      EXPECT_TRUE(succeeded(run_shell(kNfsWork)));
      EXPECT_TRUE(
          eventually([] { return run_shell("rdma resource show qp | grep -c 'type RC'").out == "0\n"; }));
    });
    enable(0);
    kernel = drain_trace_pipe();
    EXPECT_TRUE(succeeded(tool));
    EXPECT_FALSE(has_match(tool.err, "(?i)warning")) << tool;
  }

  // How many of the kernel's lines match, by the pattern's group.
  [[nodiscard]] Totals kernel_counts(const std::string& pattern) const {
    Totals totals;
    for (const Words& groups : find_all(kernel, pattern)) ++totals[groups[0]];
    return totals;
  }

  Outcome tool;
  std::string kernel;
};

TEST_F(GuestRdma, SendsArePairedAsTheKernelSawThem) {
  trace_both_ways({source_path("tools/rdmasendlat.bt")}, "svcrdma_{post,wc}_send*");
  const Totals posted = kernel_counts(R"(svcrdma_post_send: cq.id=(\d+))");
  const Totals completed = kernel_counts(R"(svcrdma_wc_send: cq.id=(\d+))");
  ASSERT_EQ(posted.size(), 1U) << kernel;
  const auto& [queue, sends] = *posted.begin();
  EXPECT_GE(sends, 30);

  EXPECT_EQ(entries_of(tool, "posted"), posted) << tool;
  EXPECT_EQ(entries_of(tool, "completed"), completed);
  EXPECT_EQ(sizes_of(tool, "send_us"), completed);
  const int64_t failed = kernel_counts(R"(svcrdma_wc_send_\w+: cq.id=(\d+))")[queue];
  EXPECT_EQ(entries_of(tool, "never_completed")[queue], sends - completed.at(queue) - failed);
}

TEST_F(GuestRdma, ASendWhoseCompletionIsNotSeenIsReported) {
  const std::string deaf = replace_all(contents(source_path("tools/rdmasendlat.bt")), "svcrdma_wc_send\n{",
                                       "svcrdma_wc_send /args.cq_id == 0xffffffff/ {");
  trace_both_ways({"-e", deaf}, "svcrdma_wc_send");
  EXPECT_FALSE(entries_of(tool, "never_completed").empty()) << tool;
  EXPECT_EQ(entries_of(tool, "never_completed"), kernel_counts(R"(svcrdma_wc_send: cq.id=(\d+))"));
}

TEST_F(GuestRdma, MemoryRegionsAreFollowedAsTheKernelSawThem) {
  trace_both_ways({source_path("tools/rdmamr.bt"), "--", "--events"}, "xprtrdma_mr_*");
  Totals events, bytes, task_events, task_bytes;
  for (const Words& event : find_all(
           kernel, R"((xprtrdma_mr_\w+): (?:task:(\w+)@\w+ )?mr.id=\d+ nents=\d+ (\d+)@\S+ \((\w+)\))")) {
    const std::string key = fmt::format("tracepoint:rpcrdma:{}, {}", event[0], event[3]);
    ++events[key];
    bytes[key] += std::stoll(event[2]);
    if (event[1].empty()) continue;
    const std::string task = std::to_string(std::stoll(event[1], nullptr, 16));
    ++task_events[task];
    if (event[0] == "xprtrdma_mr_map") task_bytes[task] += std::stoll(event[2]);
  }
  EXPECT_EQ(bytes["tracepoint:rpcrdma:xprtrdma_mr_unmap, TO_DEVICE"], 20 * 65536);
  EXPECT_EQ(entries_of(tool, "events"), events) << tool;
  EXPECT_EQ(entries_of(tool, "bytes"), bytes);
  EXPECT_EQ(entries_of(tool, "task_events"), task_events);
  EXPECT_EQ(entries_of(tool, "task_bytes"), task_bytes);
  EXPECT_EQ(sizes_of(tool, "lifetime_us"), kernel_counts(R"(xprtrdma_mr_unmap: .*\((\w+)\))"));
  EXPECT_TRUE(printed_match(tool, "^still mapped: 0$"));

  auto ours = find_all(tool.out, R"((xprtrdma_mr_\w+: .*))");
  auto theirs = find_all(kernel, R"((xprtrdma_mr_\w+: .*))");
  std::sort(ours.begin(), ours.end());
  std::sort(theirs.begin(), theirs.end());
  EXPECT_EQ(ours, theirs);
}

TEST_F(GuestRdma, SendEventsAreFormattedAsTheKernelDoes) {
  trace_both_ways({"-e", R"(t:rpcrdma:svcrdma_post_send, t:rpcrdma:svcrdma_wc_send {
                              printf("%s: %s\n", probe, format(args)); })"},
                  "svcrdma_{post,wc}_send");
  auto ours = find_all(tool.out, R"((svcrdma_\w+: .*))");
  auto theirs = find_all(kernel, R"((svcrdma_\w+: .*))");
  std::sort(ours.begin(), ours.end());
  std::sort(theirs.begin(), theirs.end());
  EXPECT_GE(theirs.size(), 60U);
  EXPECT_EQ(ours, theirs);
}

}  // namespace
}  // namespace sonde::test
