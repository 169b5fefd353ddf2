#include "symbols/unwind.h"

namespace sonde::symbols {
namespace {

std::optional<Registers> follow_frame_pointer(Registers registers, const StackCopy& stack,
                                              uint64_t word_size) {
  const uint64_t frame = registers[arch::kDwarfFramePointer];
  const std::optional<uint64_t> outer_frame = stack.read(frame);
  const std::optional<uint64_t> return_address = stack.read(frame + word_size);
  if (!outer_frame || !return_address) return std::nullopt;
  const uint64_t mask = word_size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;
  registers[arch::kDwarfFramePointer] = *outer_frame & mask;
  registers[arch::kDwarfReturnAddress] = *return_address & mask;
  registers[arch::kDwarfStackPointer] = frame + (2 * word_size);
  return registers;
}

}  // namespace

std::vector<uint64_t> unwind_stack(const abi::StackSample& sample, std::string_view stack, size_t max_frames,
                                   const RuleFinder& rules_at) {
  Registers registers{};
  for (size_t i = 0; i < registers.size(); ++i) {
    if (const std::optional<uint32_t> offset = arch::dwarf_register_offset(i))
      registers[i] = sample.registers[*offset / sizeof(uint64_t)];
  }
  const StackCopy copy{.start = registers[arch::kDwarfStackPointer], .bytes = stack.substr(0, sample.size)};
  const bool is_32_bit = arch::runs_32_bit_code(sample.registers);

  std::vector<uint64_t> frames;
  bool was_interrupted = true;
  while (frames.size() < max_frames && registers[arch::kDwarfReturnAddress] != 0) {
    const uint64_t address = frames.emplace_back(registers[arch::kDwarfReturnAddress]);
    const FrameRules* rules = is_32_bit ? nullptr : rules_at(was_interrupted ? address : address - 1);
    const std::optional<Registers> caller = rules != nullptr
                                                ? rules->caller(registers, copy)
                                                : follow_frame_pointer(registers, copy, is_32_bit ? 4 : 8);
    if (!caller) break;
    // A stack must shrink, or it could loop. But vfork keeps its return address in a register, and a
    // signal handler may have a stack of its own.
    const bool is_signal_frame = rules != nullptr && rules->is_signal_frame();
    if (!is_signal_frame &&
        (*caller)[arch::kDwarfStackPointer] < registers[arch::kDwarfStackPointer] + (was_interrupted ? 0 : 1))
      break;
    was_interrupted = is_signal_frame;
    registers = *caller;
  }
  return frames;
}

}  // namespace sonde::symbols
