#include "symbols/unwind_table.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "artifact/unwind_abi.h"
#include "host/binary/call_frames.h"
#include "host/binary/process_maps.h"
#include "symbols/frame_rules.h"

namespace sonde::symbols {
namespace {

using Rule = abi::UnwindRule;

constexpr uint64_t kStack = 1 << 24;
constexpr uint64_t kFrame = kStack + (1 << 19);

// Each word holds its own address, so that a register tells where it was read from.
MemoryCopy telling_stack() {
  std::vector<uint64_t> words(1 << 18);
  for (size_t i = 0; i < words.size(); ++i) words[i] = kStack - 4096 + (8 * i);
  MemoryCopy stack;
  stack.add(words[0], {reinterpret_cast<const char*>(words.data()), words.size() * 8});
  return stack;
}

void expect_same_caller(uint32_t rule, const FrameRules& rules, uint64_t address) {
  static const MemoryCopy stack = telling_stack();
  Registers registers{};
  registers[arch::kDwarfStackPointer] = kStack;
  registers[arch::kDwarfFramePointer] = kFrame;
  registers[arch::kDwarfProgramCounter] = address;
  const Registers caller = rules.caller(registers, stack).value_or(Registers{1});
  const uint32_t kind = rule & Rule::kKindMask;
  ASSERT_EQ(kind == Rule::kSignal, rules.is_signal_frame());
  ASSERT_EQ(kind == Rule::kOutermost, caller[arch::kDwarfProgramCounter] == 0);
  if (kind == Rule::kOutermost) return;
  const uint64_t frame =
      (kind == Rule::kStackPointer ? kStack : kFrame) + (uint64_t{8} * (rule >> Rule::kAmountShift));
  const uint64_t saved = (rule >> Rule::kSavedShift) & Rule::kSavedMask;
  const bool is_signal = kind == Rule::kSignal;
  ASSERT_EQ(caller[arch::kDwarfStackPointer], is_signal ? kStack + arch::kSignalStackPointer : frame);
  ASSERT_EQ(caller[arch::kDwarfProgramCounter],
            is_signal ? kStack + arch::kSignalInstructionPointer : frame - 8);
  const uint64_t frame_pointer = saved != 0 ? frame - (8 * saved) : kFrame;
  ASSERT_EQ(caller[arch::kDwarfFramePointer], is_signal ? kStack + arch::kSignalFramePointer : frame_pointer);
}

TEST(UnwindTable, AgreesWithLibdwOnTheLibrariesOfThisProcess) {
  if (arch::kLinkRegister) GTEST_SKIP() << "it knows only frames that hold their return address";
  size_t compared = 0;
  size_t left_to_copies = 0;
  for (const host::Region& region : host::executable_regions(getpid())) {
    if (!region.path.contains(".so")) continue;
    const host::Binary binary = host::read_binary(region.path, {}).value();
    const std::vector<uint64_t> rows = make_unwind_table(binary.file, nullptr, nullptr);
    const host::CallFrames frames(binary.file);
    for (const host::CallFrames::Range& range : frames.ranges()) {
      for (uint64_t address = range.begin; address < range.end;
           address += address - range.begin < 24 ? 1 : 53) {
        const std::optional<FrameRules> rules =
            FrameRules::of(frames.at(address, [] { return nullptr; }).get());
        const uint64_t offset = binary.file_offset(address).value_or(0);
        const auto rule =
            static_cast<uint32_t>(*std::prev(std::ranges::upper_bound(rows, (offset << 32) | UINT32_MAX)));
        if (!rules || rule == Rule::of(Rule::kCopy)) {
          ++left_to_copies;
          continue;
        }
        ++compared;
        ASSERT_NO_FATAL_FAILURE(expect_same_caller(rule, *rules, address))
            << region.path << ' ' << std::hex << address;
      }
    }
  }
  EXPECT_GT(compared, 50'000U);
  EXPECT_LT(left_to_copies, compared / 200);
}

}  // namespace
}  // namespace sonde::symbols
