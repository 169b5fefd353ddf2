#include "providers/source/spilled.h"

#include <algorithm>
#include <span>

#include "arch/arch.h"
#include "base/bytes.h"

namespace sonde::providers {
namespace {

using Op = Formula::Op;
using Source = arch::Spills::Source;

Formula formula_of(const Source& source) {
  const Formula sum = Formula::in_register(source.offset).plus(source.addend);
  return source.is_loaded ? sum.then(Op::kLoad, source.size) : sum;
}

bool is_in_own_frame(const Source& address) {
  return !address.is_loaded && address.offset == arch::kStackPointer && address.addend < 0;
}

// Only for a register, with a number added or a word loaded any number of times.
std::optional<Source> source_of(const Formula& formula, const arch::Spills& spills) {
  const std::span<const Formula::Step> steps = formula.steps;
  const auto first = spills.registers.find(steps[0].operand);
  if (steps[0].op != Op::kRegister || first == spills.registers.end()) return std::nullopt;
  Source source = first->second;
  for (size_t i = 1; i < steps.size(); ++i) {
    if (source.is_loaded || source.size != kWord) return std::nullopt;
    if (steps[i].op == Op::kNumber && i + 1 < steps.size() && steps[i + 1].op == Op::kAdd) {
      source.addend += static_cast<int64_t>(steps[i++].operand);
    } else if (steps[i] != Formula::Step{Op::kLoad, kWord}) {
      return std::nullopt;
    } else if (!is_in_own_frame(source)) {
      source.is_loaded = true;
    } else if (const auto slot = spills.slots.find(source.addend); slot != spills.slots.end()) {
      source = slot->second;
    } else {
      return std::nullopt;
    }
  }
  return source;
}

void add_slots(int64_t begin, uint32_t size, const arch::Spills& spills, Pieces& pieces) {
  const int64_t end = begin + size;
  for (auto slot = spills.slots.lower_bound(begin); slot != spills.slots.end() && slot->first < end; ++slot) {
    if (slot->first > begin) pieces.push_back({.size = static_cast<uint32_t>(slot->first - begin)});
    const auto bytes = static_cast<uint32_t>(std::min<int64_t>(slot->second.size, end - slot->first));
    pieces.push_back({Piece::Kind::kValue, bytes, formula_of(slot->second)});
    begin = slot->first + bytes;
  }
  if (begin < end) pieces.push_back({.size = static_cast<uint32_t>(end - begin)});
}

}  // namespace

Pieces before_spills(const Pieces& after, const arch::Spills& spills) {
  Pieces pieces;
  for (const Piece& piece : after) {
    const std::optional<Source> source =
        piece.kind == Piece::Kind::kMissing ? std::nullopt : source_of(piece.formula, spills);
    const bool is_address = piece.kind == Piece::Kind::kMemory;
    if (!source || source->size < (is_address ? kWord : piece.size)) {
      pieces.push_back({.size = piece.size});
    } else if (is_address && is_in_own_frame(*source)) {
      add_slots(source->addend, piece.size, spills, pieces);
    } else {
      pieces.push_back({piece.kind, piece.size, formula_of(*source)});
    }
  }
  return pieces;
}

}  // namespace sonde::providers
