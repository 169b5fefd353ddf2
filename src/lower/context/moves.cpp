#include "lower/context/moves.h"

#include <linux/bpf.h>

#include <cstddef>

#include "arch/arch.h"
#include "artifact/abi.h"

namespace sonde::lower {
namespace {

using artifact::Movable;

// The registers of a return probe are those of the return, wherever it was attached.
Movable* needs_of(const Emitter& e) {
  if (!e.has_hook(artifact::Hook::kUprobe)) return nullptr;
  std::optional<Movable>& movable = e.program().movable;
  return movable ? &*movable : nullptr;
}

void keep_untouched(Emitter& e, uint32_t offset) {
  if (Movable* const needs = needs_of(e)) needs->in_place |= Movable::bit(offset);
}

Word move_in_cookie(Emitter& e) {
  return e.shift_right(attach_cookie(e), abi::move_shift(e.context->uses_waypoints));
}

// Its arguments are the context as a number, and the key in abi::kMoves.
void build_restore(Emitter& s) {
  const uint32_t map = s.unit.bpf_map({.name = abi::kMoves,
                                       .type = BPF_MAP_TYPE_ARRAY,
                                       .key_size = 4,
                                       .value_size = sizeof(abi::MovedRegister),
                                       .max_entries = abi::kMoveRows * arch::kRegisterWords});
  const Word registers = s.argument(0);
  const Address word = s.word_slot("register", s.argument(1));
  const Word found = s.helper(BPF_FUNC_map_lookup_elem, {s.map(map), s.pointer_to(word)});
  s.leave_if(s.equal(found, 0), 0);
  const Word offset = s.load(Emitter::at(found, offsetof(abi::MovedRegister, offset)), 4);
  s.helper(BPF_FUNC_probe_read_kernel, {s.pointer_to(word), 8, s.add(registers, offset)});
  s.leave(s.add(s.load(word), s.load(Emitter::at(found, offsetof(abi::MovedRegister, addend)), 4, true)));
}

}  // namespace

bool may_run_moved(const Emitter& e) { return needs_of(e) != nullptr; }

Word attach_cookie(Emitter& e) {
  return e.pure_helper(BPF_FUNC_get_attach_cookie, {e.context_where_attached()});
}

Word distance_moved(Emitter& e) { return may_run_moved(e) ? e.extend(move_in_cookie(e), 1, false) : Word(0); }

void allow_for_frame_walk(Emitter& e) {
  if (Movable* const needs = needs_of(e)) needs->walks_frames = true;
  keep_untouched(e, arch::dwarf_register_offset(arch::kDwarfFramePointer).value_or(0));
}

void allow_for_unwinding(Emitter& e) {
  for (uint32_t number = 0; number < arch::kDwarfRegisters; ++number) {
    if (arch::is_callee_saved(number)) keep_untouched(e, arch::dwarf_register_offset(number).value_or(0));
  }
}

Word untouched_register(Emitter& e, uint32_t offset) {
  keep_untouched(e, offset);
  return e.load(Emitter::at(e.context_where_attached(), offset));
}

Word register_at_site(Emitter& e, uint32_t offset) {
  Movable* const needs = needs_of(e);
  if (needs == nullptr) return untouched_register(e, offset);
  const Word saved = e.load(Emitter::at(e.context_where_attached(), offset));
  if (offset == arch::kInstructionPointer) return e.subtract(saved, distance_moved(e));
  // A USDT probe skips only its nop.
  if (e.context->family == "usdt") return untouched_register(e, offset);
  needs->restored |= Movable::bit(offset);
  const Word row = e.extend(e.shift_right(move_in_cookie(e), 8), 2, false);
  const auto restored = [&] {
    return e.call(e.unit.subroutine("restore_register", build_restore),
                  {e.scalar(e.context_where_attached()),
                   e.add(e.multiply(row, arch::kRegisterWords), offset / sizeof(uint64_t))});
  };
  return e.choose(row, restored, [&] { return saved; });
}

}  // namespace sonde::lower
