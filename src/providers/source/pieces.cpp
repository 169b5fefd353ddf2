#include "providers/source/pieces.h"

#include <algorithm>

#include "base/bytes.h"
#include "host/binary/dwarf_entries.h"
#include "providers/registers.h"

namespace sonde::providers {
namespace {

using types::Kind;
using types::Type;

constexpr uint32_t kLargestInPieces = 1024;

class Coverage {
 public:
  Coverage(const Pieces& pieces, types::TypeTable& table) : table_(table) {
    for (const Piece& piece : pieces)
      is_kept_.insert(is_kept_.end(), piece.size, piece.kind != Piece::Kind::kMissing);
  }

  // Padding is never kept, so only the members count.
  Type kept_part(Type type, uint32_t offset, int depth = 0) {
    if (has(offset, type->size)) return type;
    if (!type->is(Kind::kStruct) || depth > host::kMaxTypeDepth) return table_.unavailable();
    types::TypeInfo partial = *type;
    partial.loaded_fields = type->fields();
    partial.load_fields = nullptr;
    partial.is_partial = false;
    bool has_any = false;
    for (types::Field& field : partial.loaded_fields) {
      const uint32_t bit_bytes = (field.bit_offset + field.bit_count + 7) / 8;
      const Type bits = has(offset + field.offset, bit_bytes) ? field.type : table_.unavailable();
      const Type kept = field.bit_count > 0 ? bits : kept_part(field.type, offset + field.offset, depth + 1);
      partial.is_partial |= kept != field.type;
      has_any |= !kept->is(Kind::kUnavailable) && kept->size != 0;
      if (kept != field.type) field = {.name = field.name, .type = kept, .offset = field.offset};
    }
    if (!partial.is_partial) return type;
    if (!has_any || (type->is_variant && partial.loaded_fields[0].type->is(Kind::kUnavailable)))
      return table_.unavailable();
    types::Adapter& adapter = partial.adapter;
    if (adapter.role == types::Adapter::Role::kTaggedText || !has(offset + adapter.data, kWord))
      adapter.data = types::Adapter::kLost;
    if (adapter.extent_is != types::Adapter::Extent::kFixed && !has(offset + adapter.extent, kWord))
      adapter.extent = types::Adapter::kLost;
    return table_.define(std::move(partial));
  }

 private:
  [[nodiscard]] bool has(uint64_t offset, uint64_t size) const {
    for (uint64_t at = offset; at < offset + size; ++at) {
      if (at >= is_kept_.size() || !is_kept_[at]) return false;
    }
    return true;
  }

  types::TypeTable& table_;
  std::vector<bool> is_kept_;
};

}  // namespace

Argument argument_in(const Pieces& pieces, Type type, types::Space space, types::TypeTable& table,
                     std::string why) {
  if (type->is(Kind::kUnknown) || type->is(Kind::kVoid))
    return unavailable(type, "it has a type that BPF cannot use");
  const bool is_in_memory = pieces.size() == 1 && pieces[0].kind == Piece::Kind::kMemory;
  if (!is_in_memory && (type->size > kLargestInPieces || (type->size == 0 && !type->is_complete)))
    return unavailable(type, std::move(why));
  const Type kept = is_in_memory ? type : Coverage(pieces, table).kept_part(type, 0);
  if (kept->is(Kind::kUnavailable)) return unavailable(type, std::move(why));
  // In the form that the calling convention gives too, so that sites of both kinds can share a program.
  if (type->is_scalar() && pieces.size() == 1 && !is_in_memory && pieces[0].formula.steps.size() == 1 &&
      pieces[0].formula.steps[0].op == Formula::Op::kRegister) {
    const auto offset = static_cast<uint32_t>(pieces[0].formula.steps[0].operand);
    return {.type = type, .place = {.offset = offset, .size = type->size, .is_signed = type->is_signed}};
  }
  return {.type = kept, .place = {.kind = Place::Kind::kPieces, .space = space, .pieces = pieces}};
}

Argument tuple_in(const std::vector<Pieces>& places, const std::vector<Type>& types,
                  types::TypeTable& table) {
  std::vector<Argument> parts;
  for (const Type type : types)
    parts.push_back(argument_in(places[parts.size()], type, types::Space::kUser, table, kInVectorRegister));
  return parts.size() == 1 ? parts[0]
                           : Argument{.type = table.tuple(types),
                                      .place = {.kind = Place::Kind::kPieces},
                                      .parts = std::move(parts)};
}

bool is_whole(const Argument& argument) {
  return argument.place.kind != Place::Kind::kUnavailable && !argument.type->is_partial;
}

}  // namespace sonde::providers
