// Where parameters and results are by the way that a function is called.
#include <dwarf.h>

#include <algorithm>

#include "host/binary/clones.h"
#include "providers/registers.h"
#include "providers/source/pieces.h"
#include "providers/source/spilled.h"
#include "providers/source/variables.h"
#include "providers/user/calling_convention.h"

namespace sonde::providers {
namespace {

bool is_c(Dwarf_Die function) {
  const int language = host::language_of(function);
  constexpr int kNewestC = 0x2c;  // DW_LANG_C17, after C++17 and C++20
  constexpr auto kOlder =
      std::to_array<int>({DW_LANG_C89, DW_LANG_C, DW_LANG_C99, DW_LANG_C11, DW_LANG_C_plus_plus,
                          DW_LANG_C_plus_plus_03, DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14});
  return std::ranges::count(kOlder, language) != 0 || (language >= kNewestC - 2 && language <= kNewestC);
}

// Not so the copies of a function that a compiler specialises.
bool follows_c_convention(Dwarf_Die function, std::string_view symbol) {
  return is_c(function) && host::number_attribute(function, DW_AT_calling_convention) != DW_CC_nocall &&
         !host::may_have_moved_arguments(symbol);
}

}  // namespace

Argument Variables::as_spilled(const Variable& variable) const {
  constexpr size_t kLongestPrologue = 512;
  const arch::Spills spills = arch::trace_spills(binary_->bytes(place_.address, kLongestPrologue));
  const std::optional<Variables> later = elsewhere({.address = place_.address + spills.length});
  const types::Type type = type_of(variable);
  const Pieces pieces =
      later && !later->is_in_prologue_
          ? before_spills(locate_variable(variable.entry, type->size, later->point_), spills)
          : Pieces();
  return argument_in(pieces, type, space(), env_->catalog.table(),
                     "its first instructions do not show how the function gets it");
}

GoCall Variables::go_call() const {
  std::array<std::vector<types::Type>, 2> types;
  for (const Variable& each : variables_in(scope_, DW_TAG_formal_parameter))
    types[each.is_result ? 1 : 0].push_back(type_of(each));
  return place_go_call(types[0], types[1], takes_go_registers(*binary_, symbol_));
}

// Of as many as the function's convention is known for. It holds only at the entry.
std::vector<Argument> Variables::by_convention(const std::vector<Variable>& all) const {
  std::vector<Argument> placed;
  if (!point_.is_function_entry || place_.is_in_copy) return placed;
  if (follows_c_convention(scope_, symbol_)) {
    CallingConvention convention(scope_, binary_->is_32_bit, space());
    // LLVM lets callers leave out what a function does not use. GCC makes a clone for that.
    const bool passes_all = host::producer_of(scope_).starts_with("GNU");
    for (const Variable& each : all) {
      const Argument argument = convention.next(each.entry, type_of(each));
      placed.push_back(
          passes_all || has_one_location(each.entry) ? argument : unavailable(argument.type, kOptimisedOut));
    }
  } else if (host::language_of(scope_) == DW_LANG_Go && !binary_->is_32_bit) {
    // The debug information may lack a parameter that has no name, and then those after it are elsewhere. So
    // the convention holds only as far as the locations bear it out.
    size_t confirmed = 0;
    for (const Pieces& pieces : go_call().parameters) {
      const Variable& each = all[placed.size()];
      const types::Type type = type_of(each);
      placed.push_back(argument_in(pieces, type, space(), env_->catalog.table(), kInVectorRegister));
      const Pieces stated = locate_variable(each.entry, type->size, point_);
      if (stated.empty() || pieces.empty() || stated[0].kind != pieces[0].kind ||
          stated[0].kind == Piece::Kind::kMissing)
        continue;
      if (stated[0].formula != pieces[0].formula) break;
      confirmed = placed.size();
    }
    placed.resize(confirmed);
  }
  return placed;
}

std::optional<Argument> Variables::result() const {
  types::TypeTable& table = env_->catalog.table();
  if (host::language_of(scope_) == DW_LANG_Go && !binary_->is_32_bit) {
    std::vector<types::Type> types;
    for (const Variable& each : variables_in(scope_, DW_TAG_formal_parameter)) {
      if (each.is_result) types.push_back(finished({.type = type_of(each)}, each).type);
    }
    return types.empty() ? std::nullopt : std::optional(tuple_in(go_call().results, types, table));
  }
  const bool is_plain = follows_c_convention(scope_, symbol_);
  const std::optional<Dwarf_Die> declared = host::bare_type(scope_);
  if (!declared || (!is_plain && host::language_of(scope_) != DW_LANG_Rust)) return std::nullopt;
  const Variable variable{.entry = scope_};
  const types::Type type = type_of(variable);
  // Of Rust's convention it is only known that a number or a pointer comes back as in C.
  if (!type->is_scalar() && (!is_plain || binary_->is_32_bit)) return std::nullopt;
  return finished(argument_in(result_pieces(scope_, type), type, space(), table, kInVectorRegister),
                  variable);
}

}  // namespace sonde::providers
