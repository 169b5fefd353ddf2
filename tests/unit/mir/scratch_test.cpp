#include "mir/scratch.h"

#include <gtest/gtest.h>
#include <linux/bpf.h>

#include "support/mir_sketch.h"

namespace sonde::mir {
namespace {

using enum Home::Kind;

ScratchLayout layout_of(const Sketch& sketch, StackBudget budget = {}) {
  std::vector<ControlFlow> flows;
  flows.reserve(sketch.routine.functions.size());
  for (const Function& function : sketch.routine.functions) flows.emplace_back(function);
  return lay_out(sketch.routine, flows, budget);
}

TEST(ScratchLayout, ChoosesAHomeByUseAndSize) {
  Sketch s;
  s.load(s.slot(8));
  s.address(s.slot(8));
  s.address(s.slot(32));
  s.address(s.slot(40));
  s.address(s.slot({.size = 8, .last = 1, .needs_frame = true}));
  s.slot(4096);
  const ScratchLayout layout = layout_of(s);
  const std::vector<Home> expected{{kRegister, 0}, {kStack, 0},  {kStack, 8},
                                   {kFrame, 8},    {kFrame, 48}, {kUnused, 0}};
  EXPECT_EQ(layout.homes, expected);
  EXPECT_EQ(layout.functions[0].stack_size, 40);
  EXPECT_EQ(layout.frame_size, 56);
}

TEST(ScratchLayout, NeedsNoFrameForSmallSlots) {
  Sketch s;
  s.address(s.slot(16));
  EXPECT_EQ(layout_of(s).frame_size, 0);
  EXPECT_EQ(layout_of(s).claim_block, std::nullopt);
  EXPECT_EQ(layout_of(s, {.slot_limit = 0}).frame_size, 24);
}

TEST(ScratchLayout, KeepsAProgramOfVeryManyCallsOffTheStack) {
  Sketch s;
  const Reg key = s.address(s.slot(16));
  s.load(s.slot(8));
  for (int i = 0; i < 256; ++i) s.value({.op = Op::kCall, .operands = {key}});
  EXPECT_EQ(layout_of(s).homes, (std::vector<Home>{{kStack, 0}, {kRegister, 0}}));
  s.value({.op = Op::kCall, .operands = {key}});
  EXPECT_EQ(layout_of(s).homes, (std::vector<Home>{{kFrame, 8}, {kRegister, 0}}));
}

TEST(ScratchLayout, KeepsAWordThatIsWrittenInPartsInMemory) {
  Sketch s;
  const Address word = s.slot(8);
  s.store(word, s.number(1), 4);
  s.load(word);
  EXPECT_EQ(layout_of(s).homes[0].kind, kStack);
}

TEST(ScratchLayout, MovesUnalignedAccessesOffTheStack) {
  Sketch s;
  s.load(s.slot(16) + 2, 4);
  EXPECT_EQ(layout_of(s).homes[0].kind, kFrame);
}

TEST(ScratchLayout, SharesMemoryBetweenLifetimes) {
  Sketch s;
  s.address(s.slot(64, 0, 2));
  s.address(s.slot(64, 1, 2));
  s.address(s.slot(64, 1, 9));
  s.address(s.slot(128, 2, 3));  // fits where the first two were
  s.address(s.slot(256, 3, 4));
  const std::vector<Home> expected{{kFrame, 8}, {kFrame, 72}, {kFrame, 136}, {kFrame, 8}, {kFrame, 200}};
  EXPECT_EQ(layout_of(s).homes, expected);
}

TEST(ScratchLayout, OverflowsFromRegistersToStackToFrame) {
  Sketch s;
  for (int i = 0; i < 3; ++i) s.load(s.slot(8, 0, 100));
  const std::vector<Home> expected{{kRegister, 0}, {kStack, 0}, {kFrame, 8}};
  EXPECT_EQ(layout_of(s, {.bytes = 8, .registers = 1}).homes, expected);
}

TEST(ScratchLayout, NeverPutsAPointerInTheFrame) {
  Sketch s;
  const Address first = s.slot(8);
  s.store(first, s.helper(BPF_FUNC_map_lookup_elem));
  s.store(s.slot(8), s.binary(Op::kAdd, s.load(first), s.number(8)));
  s.store(s.slot({.size = 8, .last = 1, .is_tracked = true}), s.number(1));
  s.store(s.slot(8), s.number(1));
  const std::vector<Home> expected{{kRegister, 0}, {kRegister, 0}, {kRegister, 0}, {kFrame, 8}};
  EXPECT_EQ(layout_of(s, StackBudget::none()).homes, expected);
}

TEST(ScratchLayout, NeverPutsPartOfAnAddressInTheFrame) {
  Sketch s;
  const Reg base = s.load(s.slot(8));
  const Reg index = s.binary(Op::kAnd, s.load(s.slot(8)), s.number(7));
  s.load({.base = Address::Base::kReg, .id = s.binary(Op::kAdd, base, index).id});
  const std::vector<Home> expected{{kRegister, 0}, {kFrame, 8}};
  EXPECT_EQ(layout_of(s, StackBudget::none()).homes, expected);
}

TEST(ScratchLayout, PutsWhatACallbackSharesInTheFrame) {
  Sketch s;
  const Address shared = s.slot(8);
  s.load(shared);
  s.repeat(2, [&] { s.repeat(2, [&] { s.load(shared); }); });
  s.repeat(2, [&] { s.value({.op = Op::kContext}); });
  const ScratchLayout layout = layout_of(s);
  EXPECT_EQ(layout.homes[0].kind, kFrame);
  EXPECT_TRUE(layout.functions[1].frame && layout.functions[2].frame && layout.functions[3].context);
  EXPECT_FALSE(layout.functions[1].context || layout.functions[3].frame);
}

TEST(ScratchLayout, IgnoresUnreachableBlocks) {
  Sketch s;
  s.finish(s.number(0));
  s.current = s.block();
  s.address(s.slot(1024));
  s.repeat(1, [] {});
  EXPECT_EQ(layout_of(s).frame_size, 0);
  EXPECT_FALSE(layout_of(s).functions[1].is_reachable);
}

TEST(ScratchLayout, ClaimsTheFrameAfterThePredicate) {
  Sketch s;
  uint32_t body = 0;
  s.when(s.number(1), [&] {
    body = s.current;
    s.when(s.number(1), [&] { s.address(s.slot(64)); });
    s.when(s.number(1), [&] { s.address(s.slot(64)); });
  });
  EXPECT_EQ(layout_of(s).claim_block, body);
}

TEST(ScratchLayout, ClaimsTheFrameBeforeALoop) {
  Sketch s;
  const uint32_t loop = s.block();
  s.jump(loop);
  s.current = loop;
  s.address(s.slot(64));
  s.branch(s.number(1), loop, s.block());
  EXPECT_EQ(layout_of(s).claim_block, 0);
}

TEST(ScratchLayout, ClaimsTheFrameBeforeARecordIsReserved) {
  Sketch s;
  s.when(s.helper(BPF_FUNC_ringbuf_reserve), [&] { s.address(s.slot(64)); });
  EXPECT_EQ(layout_of(s).claim_block, 0);
}

TEST(ScratchLayout, GivesFewerFramesWhenHugeAndMoreWhenSleepable) {
  EXPECT_EQ(frames_per_cpu(0, false), 0);
  EXPECT_EQ(frames_per_cpu(2048, false), 16);
  EXPECT_EQ(frames_per_cpu(1 << 20, false), 4);
  EXPECT_EQ(frames_per_cpu(2048, true), 64);
}

}  // namespace
}  // namespace sonde::mir
