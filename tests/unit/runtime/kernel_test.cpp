#include <gmock/gmock.h>
#include <linux/bpf.h>
#include <sys/mman.h>

#include "runtime/collect/loss_counters.h"
#include "runtime/collect/ring.h"
#include "runtime/load/plan.h"
#include "runtime/load/verifier_log.h"
#include "support/fake_host.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;
using testing::ElementsAre;

// A ring in plain memory, laid out as the kernel's is.
class RingTest : public testing::Test {
 protected:
  static constexpr size_t kPage = 4096;

  RingTest() : file_(memfd_create("ring", MFD_CLOEXEC)) {
    EXPECT_EQ(ftruncate(file_.get(), 3 * kPage), 0);
    memory_ = *Mapping::of(file_.get(), 3 * kPage);
    ring_ = *Ring::open(file_.get(), kPage);
  }

  uint32_t& put(std::string_view record, uint32_t flags = 0) {
    uint64_t& head = *memory_.at<uint64_t>(kPage);
    uint32_t& header = *memory_.at<uint32_t>((2 * kPage) + (head % kPage));
    header = static_cast<uint32_t>(record.size()) | flags;
    for (size_t i = 0; i < record.size(); ++i)
      *memory_.at<char>((2 * kPage) + ((head + 8 + i) % kPage)) = record[i];
    head += (record.size() + 15) / 8 * 8;
    return header;
  }
  std::vector<std::string> drained(size_t budget = SIZE_MAX) {
    std::vector<std::string> records;
    ring_.drain([&](std::string_view record) { records.emplace_back(record); }, budget);
    return records;
  }
  [[nodiscard]] uint64_t published() const { return *memory_.at<uint64_t>(); }
  Ring& ring() { return ring_; }

 private:
  Fd file_;
  Mapping memory_;
  Ring ring_;
};

TEST_F(RingTest, JoinsARecordThatWrapsAround) {
  put(std::string(kPage - 32, 'x'));
  drained();
  put("begins at the end and ends at the start");
  EXPECT_THAT(drained(), ElementsAre("begins at the end and ends at the start"));
  EXPECT_EQ(published(), ring().produced());
}

TEST_F(RingTest, WaitsForABusyRecordAndSkipsADiscardedOne) {
  put("one");
  put("gone", BPF_RINGBUF_DISCARD_BIT);
  uint32_t& busy = put("two", BPF_RINGBUF_BUSY_BIT);
  put("three");
  EXPECT_THAT(drained(), ElementsAre("one"));

  std::vector<std::string> ahead;
  ring().look_ahead([&](std::string_view record) { ahead.emplace_back(record); });
  EXPECT_THAT(ahead, ElementsAre("three"));
  busy &= ~BPF_RINGBUF_BUSY_BIT;
  EXPECT_THAT(drained(1), ElementsAre("two"));
  EXPECT_THAT(drained(), ElementsAre("three"));
}

TEST(VerifierLog, GivesTheLastLocationAndTheReason) {
  for (const char* source : {"; location 17", "; location 17 @ script:17"}) {
    const Refusal refusal = parse_refusal(fmt::format(
        "libbpf: prog 'begin_1': BPF program load failed: Permission denied\n"
        "libbpf: prog 'begin_1': -- BEGIN PROG LOAD LOG --\n0: R1=ctx() R10=fp0\n; location 2\n"
        "0: (b7) r1 = 0                        ; R1_w=0\n{}\n1: (79) r0 = *(u64 *)(r1 +0)\n"
        "R1 invalid mem access 'scalar'\nprocessed 2 insns (limit 1000000)\n-- END PROG LOAD LOG --\n"
        "libbpf: prog 'begin_1': failed to load: -13\nlibbpf: failed to load object 'sonde'\n",
        source));
    EXPECT_EQ(refusal.symbol, "begin_1");
    EXPECT_EQ(refusal.location, 17);
    EXPECT_EQ(refusal.reason, "R1 invalid mem access 'scalar'");
  }
  EXPECT_EQ(parse_refusal("libbpf: map 'AT_x': failed to create: -12\n").symbol, "");
}

TEST(Plan, GivesAFunctionOnlyOneKindOfKprobeLink) {
  const artifact::Artifact artifact{
      .programs = {{.hook = Hook::kKprobe, .sites = {0, 1}},
                   {.hook = Hook::kKprobe, .sites = {0}},
                   {.hook = Hook::kKprobe, .sites = {2}},
                   {.hook = Hook::kKprobe, .sites = {3}},
                   {.hook = Hook::kTest, .sites = {0}},
                   {.hook = Hook::kRawTracepoint, .only_for_follow = true, .sites = {0}}},
      .sites = {
          {.symbol = "f"}, {.symbol = "g"}, {.symbol = "schedule"}, {.symbol = "f", .symbol_offset = 5}}};
  host::FakeHost host;
  using enum Use;
  EXPECT_THAT(plan_programs(artifact, {}, host),
              ElementsAre(kMultiLink, kMultiLink, kSingleLinks, kSingleLinks, kUnused, kUnused));
  host.missing_features.insert(host::Feature::kKprobeMulti);
  EXPECT_EQ(plan_programs(artifact, {}, host).front(), kSingleLinks);
}

TEST(Plan, GivesAReturnProbeAMultiLinkWhereThatHasRoom) {
  const artifact::Artifact artifact{.programs = {{.hook = Hook::kKretprobe, .sites = {0}}},
                                    .sites = {{.symbol = "f"}}};
  host::FakeHost host;
  EXPECT_THAT(plan_programs(artifact, {}, host), ElementsAre(Use::kMultiLink));
  EXPECT_THAT(plan_programs(artifact, {.unsafe = true}, host), ElementsAre(Use::kSingleLinks));
  host.missing_features.insert(host::Feature::kRoomyReturnLinks);
  EXPECT_THAT(plan_programs(artifact, {}, host), ElementsAre(Use::kSingleLinks));
}

TEST(Plan, SizesTheRingForTheScript) {
  artifact::Artifact artifact;
  EXPECT_EQ(ring_size(artifact, 2), 256 << 10);
  artifact.streams = true;
  EXPECT_EQ(ring_size(artifact, 2), 16 << 20);
  artifact.config.perf_rb_pages = 3;
  EXPECT_EQ(ring_size(artifact, 2), 16 << 10);
  artifact.actions.push_back({.arguments = {.size = 20'000}});
  EXPECT_EQ(ring_size(artifact, 2), 64 << 10);
}

TEST(Plan, SizesTheRingForTheMachine) {
  artifact::Artifact artifact;
  artifact.streams = true;
  EXPECT_EQ(ring_size(artifact, 16), 16 << 20);
  EXPECT_EQ(ring_size(artifact, 64), 64 << 20);
  EXPECT_EQ(ring_size(artifact, 96), 128 << 20);
  EXPECT_EQ(ring_size(artifact, 1024), 128 << 20);
  artifact.config.perf_rb_pages = 4;
  EXPECT_EQ(ring_size(artifact, 1024), 16 << 10);
}

TEST(Losses, AddUpByCauseAndProbe) {
  const std::vector<output::Loss> merged = merge_losses({{.cause = "ring_full", .probe = "a", .count = 1},
                                                         {.cause = "ring_full", .probe = "b", .count = 2},
                                                         {.cause = "ring_full", .probe = "a", .count = 4}});
  ASSERT_EQ(merged.size(), 2);
  EXPECT_EQ(merged[0].count, 5);
  EXPECT_EQ(merged[1].count, 2);
}

TEST(VerifierLog, IsCutToTheWholeLinesOfItsEnd) {
  const auto framed = [](const std::string& log) {
    return "prog 'p': -- BEGIN PROG LOAD LOG --\n" + log + "-- END PROG LOAD LOG --\nfailed\n";
  };
  const std::string messages = framed("one\ntwo\nsix\n");
  EXPECT_EQ(shorten_log(messages, 12), messages);
  EXPECT_EQ(shorten_log(messages, 8), framed("[4 bytes are left out: raise log_size]\ntwo\nsix\n"));
  EXPECT_EQ(shorten_log(messages, 7), framed("[8 bytes are left out: raise log_size]\nsix\n"));
  EXPECT_EQ(shorten_log(messages, 0), framed("[12 bytes are left out: raise log_size]\n"));
  EXPECT_EQ(shorten_log("no log here\n", 0), "no log here\n");
}

}  // namespace
}  // namespace sonde::runtime
