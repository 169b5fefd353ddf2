#include "mir/scratch.h"

#include <linux/bpf.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "mir/pointers.h"

namespace sonde::mir {
namespace {

constexpr uint32_t kNoLimit = std::numeric_limits<uint32_t>::max();
// The verifier of Linux 6.18 goes over a whole function again after each call that follows a new use of the
// stack, so its time would grow with the square of a long probe.
constexpr uint32_t kMostCallsWithStack = 256;

// First-fit memory for slots that arrive in the order in which they come alive.
class Arena {
 public:
  explicit Arena(uint32_t start = 0) : top_(start) {}

  std::optional<uint32_t> place(const Slot& slot, uint32_t limit) {
    expire(slot.first);
    const uint32_t size = std::max(slot.size, 8U);
    const auto hole = std::ranges::find_if(holes_, [&](const auto& entry) { return entry.second >= size; });
    const uint32_t offset = hole == holes_.end() ? top_ : hole->first;
    if (uint64_t{offset} + size > limit) return std::nullopt;
    if (hole == holes_.end()) {
      top_ += size;
    } else {
      if (hole->second > size) holes_.emplace(offset + size, hole->second - size);
      holes_.erase(hole);
    }
    peak_ = std::max(peak_, top_);
    alive_.emplace(std::max(slot.last, slot.first + 1), std::pair(offset, size));
    return offset;
  }

  [[nodiscard]] uint32_t size() const { return peak_; }

 private:
  void expire(uint32_t now) {
    while (!alive_.empty() && alive_.begin()->first <= now) {
      const auto [offset, size] = alive_.begin()->second;
      alive_.erase(alive_.begin());
      release(offset, offset + size);
    }
  }

  void release(uint32_t begin, uint32_t end) {
    if (const auto next = holes_.extract(end)) end += next.mapped();
    if (auto before = holes_.lower_bound(begin); before != holes_.begin()) {
      --before;
      if (before->first + before->second == begin) begin = holes_.extract(before).key();
    }
    if (end == top_) {
      top_ = begin;
    } else {
      holes_.emplace(begin, end - begin);
    }
  }

  uint32_t top_;
  uint32_t peak_ = 0;
  std::map<uint32_t, uint32_t> holes_;                            // offset to size
  std::multimap<uint32_t, std::pair<uint32_t, uint32_t>> alive_;  // end of life to offset and size
};

// All that the reachable code does with one slot.
struct Usage {
  std::optional<uint32_t> function;
  bool is_shared = false;
  bool is_memory = false;  // used otherwise than as one number
  bool is_unaligned = false;
  uint32_t widest_load = 0;
  uint32_t narrowest_store = 8;

  void add(uint32_t user, const Instruction& instruction, int64_t offset) {
    is_shared |= function.value_or(user) != user;
    function = user;
    const bool is_access = instruction.op == Op::kLoad || instruction.op == Op::kStore;
    is_memory |= offset != 0 || !(is_access || (instruction.op == Op::kZero && instruction.size == 8));
    is_unaligned |= is_access && offset % instruction.size != 0;
    if (instruction.op == Op::kLoad) widest_load = std::max(widest_load, instruction.size);
    if (instruction.op == Op::kStore) narrowest_store = std::min(narrowest_store, instruction.size);
  }

  [[nodiscard]] bool is_scalar() const { return !is_memory && widest_load <= narrowest_store; }
};

template <typename Visit>
void for_each_slot_address(const Instruction& instruction, Visit visit) {
  if (!has_address(instruction.op)) return;
  if (instruction.address.base == Address::Base::kSlot) visit(instruction.address);
  if (instruction.op == Op::kCopy && instruction.source.base == Address::Base::kSlot)
    visit(instruction.source);
}

bool runs_callback(const Instruction& instruction) {
  return instruction.op == Op::kLoop || instruction.op == Op::kEachRow;
}

class Planner {
 public:
  Planner(const Routine& routine, const std::vector<ControlFlow>& flows, StackBudget budget)
      : routine_(routine), flows_(flows), budget_(budget), usages_(routine.slots.size()) {
    layout_.homes.resize(routine.slots.size());
    layout_.functions.resize(routine.functions.size());
  }

  ScratchLayout plan() && {
    survey(0, 1);
    if (calls_ > kMostCallsWithStack) budget_.slot_limit = 0;
    place_slots();
    find_needs(0);
    if (layout_.frame_size != 0) layout_.claim_block = find_claim_block();
    return std::move(layout_);
  }

 private:
  template <typename Visit>
  void for_each_instruction(uint32_t function, Visit visit) const {
    for (const uint32_t block : flows_[function].order()) {
      for (const Instruction& each : routine_.functions[function].blocks[block].instructions) visit(each);
    }
  }

  void survey(uint32_t function, uint32_t depth) {
    depth_ = std::max(depth_, depth);
    for_each_instruction(function, [&](const Instruction& instruction) {
      for_each_slot_address(instruction, [&](const Address& address) {
        usages_[address.id].add(function, instruction, address.offset);
      });
      calls_ += instruction.op == Op::kCall ? 1 : 0;
      if (runs_callback(instruction)) survey(instruction.immediate, depth + 1);
    });
  }

  [[nodiscard]] std::vector<uint32_t> used_slots_by_birth() const {
    std::vector<uint32_t> ids;
    for (uint32_t id = 0; id < usages_.size(); ++id) {
      if (usages_[id].function) ids.push_back(id);
    }
    std::ranges::sort(ids, {}, [&](uint32_t id) { return std::pair(routine_.slots[id].first, id); });
    return ids;
  }

  void place_slots() {
    const std::vector<bool> tracked = tracked_slots(routine_);
    registers_.resize(routine_.functions.size());
    stacks_.resize(routine_.functions.size());
    for (const uint32_t id : used_slots_by_birth()) {
      // The verifier forgets what goes into the frame, and a subroutine has none.
      const bool must_stay = tracked[id] || !routine_.hook;
      layout_.homes[id] = place(routine_.slots[id], usages_[id], must_stay);
    }
    for (size_t i = 0; i < stacks_.size(); ++i) layout_.functions[i].stack_size = stacks_[i].size();
    layout_.frame_size = frame_.size();
  }

  Home place(const Slot& slot, const Usage& usage, bool must_stay) {
    if (!usage.is_shared && !usage.is_unaligned && !slot.needs_frame) {
      const uint32_t function = usage.function.value_or(0);
      if (usage.is_scalar() && (must_stay || take_register(slot, function)))
        return {.kind = Home::Kind::kRegister};
      if (must_stay || slot.size <= budget_.slot_limit) {
        const auto offset = stacks_[function].place(slot, must_stay ? kNoLimit : budget_.bytes / depth_);
        if (offset) return {.kind = Home::Kind::kStack, .offset = *offset};
      }
    }
    return {.kind = Home::Kind::kFrame, .offset = frame_.place(slot, kNoLimit).value_or(0)};
  }

  // Few brief slots can be alive at once, so they need not compete with the script's variables.
  bool take_register(const Slot& slot, uint32_t function) {
    constexpr uint32_t kBriefLife = 4;
    if (budget_.registers > 0 && slot.last - slot.first <= kBriefLife) return true;
    const Slot word{.size = 8, .first = slot.first, .last = slot.last};
    return registers_[function].place(word, budget_.registers * word.size).has_value();
  }

  void find_needs(uint32_t function) {
    ScratchLayout::Needs& needs = layout_.functions[function];
    needs.is_reachable = true;
    for_each_instruction(function, [&](const Instruction& instruction) {
      if (runs_callback(instruction)) {
        find_needs(instruction.immediate);
        needs.context |= layout_.functions[instruction.immediate].context;
      }
      needs.context |= instruction.op == Op::kContext;
      needs.frame |= uses_frame(instruction);
    });
  }

  [[nodiscard]] bool uses_frame(const Instruction& instruction) const {
    bool uses = runs_callback(instruction) && layout_.functions[instruction.immediate].frame;
    for_each_slot_address(instruction, [&](const Address& address) {
      uses |= layout_.homes[address.id].kind == Home::Kind::kFrame;
    });
    return uses;
  }

  [[nodiscard]] uint32_t find_claim_block() const {
    const ControlFlow& flow = flows_[0];
    const std::vector<Block>& blocks = routine_.functions[0].blocks;
    std::optional<uint32_t> found;
    for (size_t position = flow.order().size(); position-- > 0;) {
      const uint32_t block = flow.order()[position];
      if (std::ranges::any_of(blocks[block].instructions,
                              [&](const auto& each) { return uses_frame(each); })) {
        found = flow.common_dominator(found.value_or(block), block);
      }
    }
    // A program that finds no frame leaves at once, which it may not do while it holds a record.
    const auto reserves = [](const Instruction& each) {
      return each.op == Op::kHelper && each.immediate == BPF_FUNC_ringbuf_reserve;
    };
    uint32_t claim = found.value_or(0);
    for (const uint32_t block : flow.order()) {
      if (block == claim) break;
      if (std::ranges::any_of(blocks[block].instructions, reserves)) {
        claim = flow.common_dominator(claim, block);
        break;
      }
    }
    return flow.outside_loops(claim);
  }

  const Routine& routine_;
  const std::vector<ControlFlow>& flows_;
  StackBudget budget_;
  std::vector<Usage> usages_;
  uint32_t depth_ = 1;  // functions in the longest chain of callbacks
  uint32_t calls_ = 0;
  std::vector<Arena> registers_;
  std::vector<Arena> stacks_;
  Arena frame_{kFrameLockBytes};
  ScratchLayout layout_;
};

}  // namespace

ScratchLayout lay_out(const Routine& routine, const std::vector<ControlFlow>& flows, StackBudget budget) {
  return Planner(routine, flows, budget).plan();
}

uint32_t frames_per_cpu(uint32_t frame_size, bool sleepable) {
  // Task, soft interrupt, interrupt and NMI can each be in a probe at once.
  constexpr uint32_t kFewest = 4;
  constexpr uint32_t kMost = 16;
  constexpr uint32_t kBytesPerCpu = 512 * 1024;
  // A sleepable probe keeps its frame while it waits for a page.
  constexpr uint32_t kSleepableFactor = 4;
  if (frame_size == 0) return 0;
  return std::clamp(kBytesPerCpu / frame_size, kFewest, kMost) * (sleepable ? kSleepableFactor : 1);
}

}  // namespace sonde::mir
