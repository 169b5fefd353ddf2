#include "providers/user/go_convention.h"

#include <algorithm>

#include "arch/arch.h"
#include "base/bytes.h"
#include "host/binary/clones.h"
#include "host/binary/dwarf_entries.h"

namespace sonde::providers {
namespace {

using types::Kind;
using types::Type;

uint32_t aligned(uint32_t offset, uint32_t unit) { return (offset + unit - 1) / unit * unit; }

uint32_t alignment_of(Type type, int depth = 0) {
  if (depth > host::kMaxTypeDepth) return 1;
  if (type->is(Kind::kArray)) return alignment_of(type->element, depth + 1);
  uint32_t alignment = type->is(Kind::kStruct) ? 1 : std::clamp(type->size, 1U, kWord);
  for (const types::Field& field : type->fields())
    alignment = std::max(alignment, alignment_of(field.type, depth + 1));
  return alignment;
}

// Where the first member begins that does not end by `offset`.
uint32_t skip_padding(Type type, uint32_t offset, int depth = 0) {
  for (const types::Field& field :
       depth > host::kMaxTypeDepth ? std::vector<types::Field>() : type->fields()) {
    if (field.offset + field.type->size <= offset || field.type->size == 0) continue;
    const uint32_t inner = skip_padding(field.type, std::max(offset, field.offset) - field.offset, depth + 1);
    if (inner < field.type->size) return field.offset + inner;
  }
  return type->is(Kind::kStruct) ? type->size : offset;
}

struct Registers {
  // False if the value does not go into those that are left.
  bool assign(Type type, uint32_t offset, int depth = 0) {
    if (depth > host::kMaxTypeDepth) return false;
    if (type->is(Kind::kArray))
      return type->count == 0 || (type->count == 1 && assign(type->element, offset, depth + 1));
    if (type->is(Kind::kStruct)) {
      return std::ranges::all_of(type->fields(), [&](const types::Field& field) {
        return assign(field.type, offset + field.offset, depth + 1);
      });
    }
    if (type->is_float) return ++vectors <= arch::kGoVectorRegisters;
    if (integers == arch::kGoArguments.size() || offset < covered) return false;
    if (offset > covered) pieces.push_back({.size = offset - covered});
    pieces.push_back({Piece::Kind::kValue, type->size, Formula::in_register(arch::kGoArguments[integers++])});
    covered = offset + type->size;
    return true;
  }

  uint32_t integers = 0;
  uint32_t vectors = 0;
  Pieces pieces;  // of the value at hand
  uint32_t covered = 0;
};

// `stack` counts from the stack pointer of the caller, which is `pushed` bytes above that of the probe.
std::vector<Pieces> place_all(std::span<const Type> all, bool has_registers, uint32_t pushed,
                              uint32_t& stack) {
  std::vector<Pieces> places;
  Registers taken;
  for (const Type type : all) {
    Registers trial{.integers = taken.integers, .vectors = taken.vectors};
    if (has_registers && type->size != 0 && trial.assign(type, 0)) {
      places.push_back(trial.pieces);
      taken = trial;
      continue;
    }
    stack = aligned(stack, alignment_of(type));
    places.push_back(
        {{Piece::Kind::kMemory, type->size, Formula::in_register(arch::kStackPointer).plus(pushed + stack)}});
    stack += type->size;
  }
  stack = aligned(stack, kWord);
  return places;
}

}  // namespace

bool is_go_function(const host::Binary& binary, std::string_view symbol) {
  return binary.is_go && !binary.is_32_bit && symbol.contains('.') && !host::may_have_moved_arguments(symbol);
}

bool takes_go_registers(const host::Binary& binary, std::string_view symbol) {
  // Only Go 1.18 and later can be probed without a symbol table, which alone has data.
  const bool has_them =
      binary.find("runtime.morestack.abi0") != nullptr || binary.find("runtime.firstmoduledata") == nullptr;
  return has_them && !symbol.ends_with(".abi0");
}

GoCall place_go_call(std::span<const Type> parameters, std::span<const Type> results, bool has_registers) {
  uint32_t stack = arch::kGoSavedLink;
  GoCall call{.parameters = place_all(parameters, has_registers, arch::kCallPushes, stack)};
  call.results = place_all(results, has_registers, 0, stack);
  return call;
}

Pieces with_padding(const Pieces& pieces, Type type) {
  Pieces padded;
  uint32_t offset = 0;
  for (const Piece& piece : pieces) {
    const uint32_t gap = skip_padding(type, offset) - offset;
    const bool is_padding = piece.kind == Piece::Kind::kMissing && piece.size == gap;
    if (gap != 0 && !is_padding) {
      padded.push_back({.size = gap});
      offset += gap;
    }
    if (offset >= type->size) break;
    padded.push_back(piece);
    offset += piece.size;
  }
  return padded;
}

}  // namespace sonde::providers
