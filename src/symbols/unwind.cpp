#include "symbols/unwind.h"

#include <algorithm>

#include <bit>
#include "arch/syscalls.h"
#include "artifact/unwind_abi.h"
#include "base/bytes.h"

namespace sonde::symbols {
namespace {

// The interpreter's frames are left out, so there may be many more than are shown.
constexpr size_t kMostSteps = 16384;

bool is_address(uint64_t word) { return static_cast<int64_t>(word) >= 0; }

std::optional<Registers> follow_frame_pointer(Registers registers, const MemoryCopy& stack,
                                              uint64_t word_size) {
  const uint64_t frame = registers[arch::kDwarfFramePointer];
  if (frame == 0) return Registers{};
  const std::optional<uint64_t> outer_frame = stack.read(frame, word_size);
  const std::optional<uint64_t> return_address = stack.read(frame + word_size, word_size);
  if (!outer_frame || !return_address) return std::nullopt;
  registers[arch::kDwarfFramePointer] = *outer_frame;
  registers[arch::kDwarfProgramCounter] = *return_address;
  registers[arch::kDwarfStackPointer] = frame + (2 * word_size);
  return registers;
}

bool is_in_clone(const abi::StackSample& sample) {
  const auto number = static_cast<uint32_t>(sample.registers[arch::kSyscallNumber / sizeof(uint64_t)]);
  return std::ranges::count(abi::kCloneCalls, number, arch::syscall_number_of_event) != 0;
}

std::optional<Registers> guess_caller(const StackCopy& copy, const Registers& registers, bool is_first) {
  if (arch::runs_32_bit_code(copy.sample.registers)) return follow_frame_pointer(registers, copy.memory, 4);
  if (!is_first || !is_in_clone(copy.sample)) return follow_frame_pointer(registers, copy.memory, 8);
  if (copy.sample.registers[arch::kResult / sizeof(uint64_t)] == 0) return Registers{};
  return FrameRules::without_frame().caller(registers, copy.memory);
}

// Without its signature, and as it was before a uretprobe replaced it by the start of a page.
uint64_t true_return_address(const StackCopy& copy, const Registers& caller) {
  uint64_t address = caller[arch::kDwarfProgramCounter];
  // This process's own stack lies at the top of the address space, which shows how large that is.
  if (arch::kLinkRegister) address &= std::bit_ceil(address_of(&address)) - 1;
  if (address == 0 || address % arch::kSmallestPage != 0) return address;
  for (uint64_t at = abi::kPendingReturns; const std::optional<uint64_t> stack = copy.memory.read(at);
       at += 16) {
    if (*stack + arch::kCallPushes >= caller[arch::kDwarfStackPointer])
      return copy.memory.read(at + 8).value_or(address);
  }
  return address;
}

// Python's frames, which wait for the native frames whose places they take.
class PythonFrames {
 public:
  explicit PythonFrames(std::span<const uint64_t> words) : rest_(words) {}

  // Whether the native frame that ends at `frame_address` is to be left out.
  bool replace(uint32_t flags, uint64_t frame_address, std::vector<uint64_t>& frames) {
    if ((flags & abi::UnwindRule::kInInterpreter) == 0 || rest_.empty()) return false;
    const bool runs_next = rest_[0] == abi::kInNextEvaluation ? (flags & abi::UnwindRule::kInEvaluation) != 0
                                                              : rest_[0] < frame_address;
    if (runs_next) add_next(frames);
    return has_begun_;
  }

  void add_rest(std::vector<uint64_t>& frames) {
    while (!rest_.empty()) add_next(frames);
  }

 private:
  void add_next(std::vector<uint64_t>& frames) {
    const auto end = std::ranges::find_if(rest_.subspan(1), is_address);
    frames.insert(frames.end(), rest_.begin() + 1, end);
    rest_ = {end, rest_.end()};
    has_begun_ = true;
  }

  std::span<const uint64_t> rest_;
  bool has_begun_ = false;
};

}  // namespace

std::vector<uint64_t> unwind_stack(const StackCopy& copy, size_t max_frames,
                                   const std::function<CodeAt(uint64_t address)>& code_at) {
  Registers registers{};
  for (size_t i = 0; i < registers.size(); ++i) {
    if (const std::optional<uint32_t> offset = arch::dwarf_register_offset(i))
      registers[i] = copy.sample.registers[*offset / sizeof(uint64_t)];
  }
  const bool is_32_bit = arch::runs_32_bit_code(copy.sample.registers);

  std::vector<uint64_t> frames;
  PythonFrames python(copy.python);
  bool was_interrupted = true;
  bool has_guessed = false;
  for (size_t step = 0; step < kMostSteps && frames.size() < max_frames; ++step) {
    const uint64_t address = registers[arch::kDwarfProgramCounter];
    if (address == 0 || !is_address(address)) break;
    CodeAt code = is_32_bit ? CodeAt{} : code_at(was_interrupted ? address : address - 1);
    has_guessed |= arch::kLinkRegister && code.rules == nullptr;  // see abi::UnwindRule::kGuess
    if (has_guessed) code.rules = nullptr;
    const std::optional<Registers> caller = code.rules != nullptr ? code.rules->caller(registers, copy.memory)
                                                                  : guess_caller(copy, registers, step == 0);
    if (!python.replace(code.python_flags, caller.value_or(registers)[arch::kDwarfStackPointer], frames))
      frames.push_back(address);
    if (!caller) break;
    was_interrupted = code.rules != nullptr && code.rules->is_signal_frame();
    registers = *caller;
    if (!was_interrupted) registers[arch::kDwarfProgramCounter] = true_return_address(copy, registers);
  }
  python.add_rest(frames);
  if (registers[arch::kDwarfProgramCounter] != 0) frames.push_back(abi::kCutMark);
  frames.resize(std::min(frames.size(), max_frames));
  return frames;
}

}  // namespace sonde::symbols
