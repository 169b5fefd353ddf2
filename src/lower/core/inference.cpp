#include "lower/core/inference.h"

#include <algorithm>
#include <utility>

namespace sonde::lower {
namespace {

using types::Kind;
using types::Type;

Type join_numbers(types::TypeTable& table, Type a, Type b) {
  // The bits of 0 are those of 0.0.
  if (a->is_float != b->is_float && (a->is_flexible || b->is_flexible)) return a->is_float ? a : b;
  const uint32_t size = std::max(a->size, b->size);
  const auto is_flexible = [](Type type) { return type->is_flexible || type->is(Kind::kBool); };
  if (is_flexible(a) && is_flexible(b)) return table.flexible_integer(size);
  if (is_flexible(a)) return table.integer(size, b->is_signed);
  if (is_flexible(b) || a->is_signed == b->is_signed) return table.integer(size, a->is_signed);
  const uint32_t unsigned_size = a->is_signed ? b->size : a->size;
  return table.integer(std::min(std::max(size, unsigned_size * 2), 8U), true);
}

Type join_integers(types::TypeTable& table, Type a, Type b) {
  const Type joined = join_numbers(table, a, b);
  const auto is_always_signed = [](Type type) {
    return type->is_signed && !type->is_flexible && !type->is_declared_signed;
  };
  const bool is_declared =
      (a->is_declared_signed || b->is_declared_signed) && !is_always_signed(a) && !is_always_signed(b);
  return is_declared && !joined->is_float ? table.declared_signed(joined->size) : joined;
}

// A struct that two sources of types describe is one struct to the script.
bool same_target(Type a, Type b) {
  if (a == b) return true;
  if (a->kind != b->kind || (a->size != b->size && a->is_complete && b->is_complete)) return false;
  if (a->is(Kind::kPointer) || a->is(Kind::kArray)) return same_target(a->element, b->element);
  return a->is_integer() || (!a->name.empty() && a->name == b->name);
}

Type join_pointers(types::TypeTable& table, Type a, Type b) {
  const types::Space space = a->space == b->space ? a->space : types::Space::kUnknown;
  if (a->element->is(Kind::kVoid)) return table.pointer(b->element, space);
  if (b->element->is(Kind::kVoid) || same_target(a->element, b->element))
    return table.pointer(a->element, space,
                         a->is_reference && (b->is_reference || b->element->is(Kind::kVoid)));
  return nullptr;
}

Type join_products(types::TypeTable& table, Type a, Type b) {
  if (a->fields().size() != b->fields().size()) return nullptr;
  std::vector<std::string> names;
  std::vector<Type> elements;
  for (const types::Field& field : a->fields()) {
    const types::Field* other = a->is(Kind::kRecord) ? b->field(field.name) : &b->fields()[elements.size()];
    const Type element = other == nullptr ? nullptr : join(table, field.type, other->type);
    if (element == nullptr) return nullptr;
    names.push_back(field.name);
    elements.push_back(element);
  }
  return a->is(Kind::kRecord) ? table.record(names, elements) : table.tuple(elements);
}

}  // namespace

Type join(types::TypeTable& table, Type a, Type b) {
  if (a == b) return a;
  if (a->is_integer() && b->is_integer()) return join_integers(table, a, b);
  // A literal 0 is a null pointer.
  if (a->is(Kind::kPointer) && b->is_flexible) return a;
  if (b->is(Kind::kPointer) && a->is_flexible) return b;
  if (a->kind != b->kind) return nullptr;
  switch (a->kind) {
    case Kind::kPointer:
      return join_pointers(table, a, b);
    case Kind::kTuple:
    case Kind::kRecord:
      return join_products(table, a, b);
    case Kind::kArray:
    case Kind::kStruct:
      return a->size == b->size && same_target(a, b) ? a : nullptr;
    default:
      if (a->stack_mode != b->stack_mode) return nullptr;
      return a->count >= b->count ? a : b;
  }
}

bool Inference::widen(Inferred& target, Type type, SourceRange where) {
  if (type->is(Kind::kUnknown)) return true;
  if (target.type != nullptr && join(table_, target.type, type) == nullptr) {
    note_mismatch(target.type, type);
    return false;
  }
  std::vector<std::pair<Inferred*, Type>> work = {{&target, type}};
  while (!work.empty()) {
    const auto [next, wanted] = work.back();
    work.pop_back();
    const Type wider = next->type == nullptr ? wanted : join(table_, next->type, wanted);
    if (wider == nullptr || wider == next->type || next->is_declared) continue;
    if (next->type == nullptr) next->first_use = where;
    next->type = wider;
    changed = true;
    for (Inferred* copy : next->copied_to) work.emplace_back(copy, wider);
  }
  return true;
}

void Inference::note_mismatch(Type a, Type b) {
  const auto is_symbol = [](Type type) {
    return type->is(Kind::kKernelSymbol) || type->is(Kind::kUserSymbol);
  };
  mixes_strings_and_symbols |=
      (is_symbol(a) && b->is(Kind::kString)) || (a->is(Kind::kString) && is_symbol(b));
  if (!a->is_product() || !b->is_product() || a->fields().size() != b->fields().size()) return;
  for (size_t i = 0; i < a->fields().size(); ++i) note_mismatch(a->fields()[i].type, b->fields()[i].type);
}

void Inference::declare(Inferred& target, Type type, SourceRange where) {
  if (type->is(Kind::kUnknown) || (target.is_declared && target.type == type)) return;
  target.type = type;
  target.first_use = where;
  target.is_declared = true;
  changed = true;
}

Type Inference::read(Inferred& source) {
  ++reads;
  if (source.type == nullptr && guess == Guess::kAllAreIntegers)
    widen(source, table_.flexible_integer(8), {});
  if (source.type != nullptr) return source.type;
  read_unknown = true;
  return table_.unknown();
}

// Only system() asks, so no other script takes another pass for this.
void Inference::note_traced(Inferred& target) {
  for (std::vector<Inferred*> work = {&target}; !work.empty();) {
    Inferred* const next = work.back();
    work.pop_back();
    if (std::exchange(next->may_be_traced, true)) continue;
    changed |= calls_system;
    work.insert(work.end(), next->copied_to.begin(), next->copied_to.end());
  }
}

void Inference::learn(bool& fact) {
  changed |= !fact;
  fact = true;
}

MapInfo& Inference::map(const std::string& name, SourceRange where) {
  const auto [entry, is_new] = maps_.try_emplace(name);
  if (is_new) {
    entry->second.name = name;
    entry->second.index = static_cast<uint32_t>(maps_.size() - 1);
    entry->second.first_use = where;
    changed = true;
  }
  return entry->second;
}

}  // namespace sonde::lower
