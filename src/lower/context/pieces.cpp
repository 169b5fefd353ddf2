#include "lower/context/pieces.h"

#include <algorithm>

#include "arch/arch.h"
#include "base/bytes.h"
#include "lower/context/entry_registers.h"
#include "lower/context/open_calls.h"
#include "lower/values/arithmetic.h"
#include "lower/values/memory.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using providers::Formula;
using providers::Piece;
using Op = Formula::Op;

Word combine(Emitter& e, const Formula::Step& step, Word left, Word right) {
  const bool is_signed = step.operand != 0;
  switch (step.op) {
    case Op::kAdd:
      return e.add(left, right);
    case Op::kSubtract:
      return e.subtract(left, right);
    case Op::kMultiply:
      return e.multiply(left, right);
    case Op::kDivide:
    case Op::kRemainder: {
      const Word divisor = e.select(right, right, 1);
      const Word quotient = divide(e, left, divisor, is_signed);
      return step.op == Op::kDivide ? quotient : e.subtract(left, e.multiply(quotient, divisor));
    }
    case Op::kAnd:
      return e.bit_and(left, right);
    case Op::kOr:
      return e.bit_or(left, right);
    case Op::kXor:
      return e.bit_xor(left, right);
    case Op::kShiftLeft:
      return e.shift_left(left, e.bit_and(right, 63));
    case Op::kShiftRight:
      return e.shift_right(left, e.bit_and(right, 63), is_signed);
    case Op::kEqual:
      return e.equal(left, right);
    default:
      return e.less(left, right, is_signed);
  }
}

Word compute(Emitter& e, const Formula& formula, Space space, Address entry = {}) {
  std::vector<Word> stack;
  for (const Formula::Step& step : formula.steps) {
    const auto size = static_cast<uint32_t>(step.operand);
    if (step.op == Op::kNumber) {
      stack.emplace_back(step.operand);
    } else if (step.op == Op::kRegister) {
      stack.push_back(read_register(e, size));
    } else if (step.op == Op::kEntryRegister) {
      stack.push_back(e.load(
          entry + (kWord * (std::ranges::find(arch::kCallArguments, size) - arch::kCallArguments.begin()))));
    } else if (step.op == Op::kLoad) {
      stack.back() = read_word(e, stack.back(), space, size);
    } else if (step.op == Op::kZeroExtend || step.op == Op::kSignExtend) {
      stack.back() = e.extend(stack.back(), size, step.op == Op::kSignExtend);
    } else {
      const Word right = stack.back();
      stack.pop_back();
      stack.back() = combine(e, step, stack.back(), right);
    }
  }
  return stack.back();
}

// Stores must be aligned, so the values are put together a word at a time.
Address assemble(Emitter& e, Type type, const providers::Place& place, Address entry) {
  std::vector<Word> words((type->size + kWord - 1) / kWord + 1, 0);
  uint32_t offset = 0;
  for (const Piece& piece : place.pieces) {
    const uint32_t at = std::exchange(offset, offset + piece.size);
    if (piece.kind != Piece::Kind::kValue || offset > type->size) continue;
    const Word whole = compute(e, piece.formula, place.space, entry);
    const Word bits = piece.size < kWord ? e.bit_and(whole, (uint64_t{1} << (piece.size * 8)) - 1) : whole;
    const uint32_t shift = at % kWord * 8;
    words[at / kWord] = e.bit_or(words[at / kWord], e.shift_left(bits, shift));
    if (shift != 0) words[(at / kWord) + 1] = e.shift_right(bits, 64 - shift);
  }
  words.pop_back();
  const Address slot = e.slot("pieces", std::max<size_t>(words.size(), 1) * kWord);
  for (size_t i = 0; i < words.size(); ++i) e.store(slot + static_cast<int64_t>(i * kWord), words[i]);
  offset = 0;
  for (const Piece& piece : place.pieces) {
    const uint32_t at = std::exchange(offset, offset + piece.size);
    if (piece.kind == Piece::Kind::kMemory && offset <= type->size)
      read_memory(e, slot + at, piece.size, compute(e, piece.formula, place.space, entry), place.space);
  }
  return slot;
}

Value read_known(Emitter& e, Type type, const providers::Place& place, Address entry) {
  const bool is_one = place.pieces.size() == 1;
  if (is_one && place.pieces[0].kind == Piece::Kind::kMemory)
    return value_at(
        e, type, {.address = compute(e, place.pieces[0].formula, place.space, entry), .space = place.space});
  if (!type->is_scalar()) return memory_value(type, assemble(e, type, place, entry));
  const Word word = is_one ? compute(e, place.pieces[0].formula, place.space, entry)
                           : e.load(assemble(e, type, place, entry));
  return scalar_value(type, e.extend(word, type->size, type->is_signed));
}

}  // namespace

Value read_pieces(Emitter& e, Type type, const providers::Place& place, OptionalField* optional) {
  if (place.frame.steps.empty()) return read_known(e, type, place, {});
  const EntryRegisters entry = find_entry_registers(e, compute(e, place.frame, place.space));
  note_presence(e, optional, entry.are_known);
  const auto unknown = [&] {
    if (optional == nullptr)
      e.count_loss(Cause::kWarning,
                   "the entry of this call was not seen, so the value is lost and reads as 0");
    return Word(0);
  };
  return scalar_value(
      type, e.choose(entry.are_known, [&] { return read_known(e, type, place, entry.words).word; }, unknown));
}

}  // namespace sonde::lower
