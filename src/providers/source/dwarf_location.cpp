// Translates DWARF's stack machine, section 2.5 of its standard, into formulas.
#include "providers/source/dwarf_location.h"

#include <dwarf.h>

#include <algorithm>
#include <span>

#include "arch/arch.h"
#include "base/bytes.h"
#include "base/text.h"
#include "host/binary/dwarf_entries.h"

namespace sonde::providers {
namespace {

using Op = Formula::Op;
using Operations = std::span<const Dwarf_Op>;

constexpr size_t kMostSteps = 96;  // each DW_OP_dup may double them

struct Location {
  Dwarf_Attribute attribute{};
  Operations operations;
};

// An empty range holds between two statements that begin at one instruction.
Operations first_starting_at(Dwarf_Attribute& attribute, uint64_t address) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  for (ptrdiff_t next = 0;
       (next = dwarf_getlocations(&attribute, next, &base, &begin, &end, &operations, &count)) > 0;) {
    if (begin == address) return {operations, count};
  }
  return {};
}

Location location_at(Dwarf_Die entry, unsigned name, const CodePoint& point) {
  Location found;
  if (dwarf_attr_integrate(&entry, name, &found.attribute) == nullptr) return found;
  // Go still uses the form of DWARF 3, which libdw refuses. A short block has the same bytes in both.
  if (found.attribute.form == DW_FORM_block1 && *found.attribute.valp < 0x80)
    found.attribute.form = DW_FORM_exprloc;
  if (point.wants_first_value) found.operations = first_starting_at(found.attribute, point.address);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (found.operations.empty() &&
      dwarf_getlocation_addr(&found.attribute, point.address, &operations, &count, 1) == 1)
    found.operations = {operations, count};
  return found;
}

std::optional<uint64_t> register_named_by(const Dwarf_Op& op) {
  if (op.atom >= DW_OP_reg0 && op.atom <= DW_OP_reg31) return op.atom - DW_OP_reg0;
  return op.atom == DW_OP_regx ? std::optional(op.number) : std::nullopt;
}

Pieces constant_bytes(std::string_view bytes, uint32_t size) {
  constexpr uint32_t kLargestConstant = 256;
  if (bytes.size() < size || size > kLargestConstant) return {{.size = size}};
  Pieces pieces;
  for (uint32_t at = 0; at < size; at += kWord) {
    const uint32_t part = std::min(size - at, kWord);
    pieces.push_back({Piece::Kind::kValue, part, Formula::number(read_as<uint64_t>(slice(bytes, at, part)))});
  }
  return pieces;
}

std::string_view bytes_in(const Dwarf_Block& block) {
  return {reinterpret_cast<const char*>(block.data), block.length};
}

Pieces constant_value(Dwarf_Die variable, uint32_t size) {
  Dwarf_Attribute attribute;
  Dwarf_Block block{};
  if (dwarf_formblock(dwarf_attr_integrate(&variable, DW_AT_const_value, &attribute), &block) == 0)
    return constant_bytes(bytes_in(block), size);
  const std::optional<uint64_t> number = host::number_attribute(variable, DW_AT_const_value);
  return number && size <= kWord ? Pieces{{Piece::Kind::kValue, size, Formula::number(*number)}}
                                 : Pieces{{.size = size}};
}

class Translator {
 public:
  Translator(const CodePoint& point, Dwarf_Attribute attribute) : point_(point), attribute_(attribute) {}

  // Of a location without DW_OP_piece.
  Pieces pieces(Operations operations, uint32_t size) {
    if (!operations.empty() && operations.back().atom == DW_OP_GNU_uninit) operations = {};
    if (Dwarf_Block block{}; operations.size() == 1 && operations[0].atom == DW_OP_implicit_value &&
                             dwarf_getlocation_implicit_value(&attribute_, operations.data(), &block) == 0) {
      return constant_bytes(bytes_in(block), size);
    }
    const std::optional<uint64_t> number =
        operations.size() == 1 ? register_named_by(operations[0]) : std::nullopt;
    const bool is_computed = !operations.empty() && operations.back().atom == DW_OP_stack_value;
    const std::optional<Formula> formula =
        number ? register_value(*number) : run(operations.first(operations.size() - (is_computed ? 1 : 0)));
    const bool is_value = number || is_computed;
    if (!formula || (is_value && size > kWord)) return {{.size = size}};
    return {{is_value ? Piece::Kind::kValue : Piece::Kind::kMemory, size, *formula}};
  }

 private:
  // A number of no stated type has all 64 bits, and is signed where that matters, except for DW_OP_mod.
  struct Number {
    Formula formula;
    uint32_t size = kWord;
    std::optional<bool> is_signed;
  };

  static Number cut(const Formula& formula, const Number& like) {
    const Op op = like.is_signed.value_or(false) ? Op::kSignExtend : Op::kZeroExtend;
    return {like.size == kWord ? formula : formula.then(op, like.size), like.size, like.is_signed};
  }

  static std::optional<Formula> register_value(uint64_t number) {
    return arch::dwarf_register_offset(number).transform(Formula::in_register);
  }

  std::optional<Formula> run(Operations operations) {
    stack_.clear();
    for (const Dwarf_Op& op : operations) {
      if (!step(op) || (!stack_.empty() && stack_.back().formula.steps.size() > kMostSteps))
        return std::nullopt;
    }
    return stack_.empty() ? std::nullopt : std::optional(stack_.back().formula);
  }

  bool push(const std::optional<Formula>& formula, uint64_t addend = 0) {
    if (formula) stack_.push_back({formula->plus(addend)});
    return formula.has_value();
  }

  bool step(const Dwarf_Op& op) {
    if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return push(Formula::number(op.atom - DW_OP_lit0));
    if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return push(Formula::number(op.number));
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31)
      return push(register_value(op.atom - DW_OP_breg0), op.number);
    switch (op.atom) {
      case DW_OP_bregx:
        return push(register_value(op.number), op.number2);
      case DW_OP_fbreg:
        return push(frame_base(), op.number);
      case DW_OP_call_frame_cfa:
        return push(frame_address(point_));
      case DW_OP_addr:
      case DW_OP_addrx:
      case DW_OP_GNU_addr_index:
        return push(static_address(op));
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value:
        return push(entry_value(op));
      case DW_OP_regval_type:
      case DW_OP_GNU_regval_type:
        return push(register_value(op.number)) && convert(op);
      case DW_OP_const_type:
      case DW_OP_GNU_const_type:
        return push(typed_constant(op)) && convert(op);
      case DW_OP_nop:
        return true;
      default:
        return !stack_.empty() && (rearrange(op) || change_top(op) || combine(op.atom));
    }
  }

  bool rearrange(const Dwarf_Op& op) {
    const size_t count = stack_.size();
    if (op.atom == DW_OP_dup || op.atom == DW_OP_over || op.atom == DW_OP_pick) {
      const uint64_t depth = op.atom == DW_OP_pick ? op.number : static_cast<uint64_t>(op.atom == DW_OP_over);
      if (depth >= count) return false;
      stack_.push_back(Number(stack_[count - 1 - depth]));
    } else if (op.atom == DW_OP_drop) {
      stack_.pop_back();
    } else if (op.atom == DW_OP_swap && count >= 2) {
      std::swap(stack_[count - 1], stack_[count - 2]);
    } else if (op.atom == DW_OP_rot && count >= 3) {
      std::rotate(stack_.end() - 3, stack_.end() - 1, stack_.end());
    } else {
      return false;
    }
    return true;
  }

  bool change_top(const Dwarf_Op& op) {
    Number& top = stack_.back();
    const Formula x = top.formula;
    switch (op.atom) {
      case DW_OP_deref:
        top = {x.then(Op::kLoad, kWord)};
        return true;
      case DW_OP_deref_size:
      case DW_OP_deref_type:
      case DW_OP_GNU_deref_type:
        top = {x.then(Op::kLoad, op.number)};
        return op.number <= kWord && std::has_single_bit(op.number) &&
               (op.atom == DW_OP_deref_size || convert(op));
      case DW_OP_convert:
      case DW_OP_GNU_convert:
        if (op.number == 0) top = {x};
        return op.number == 0 || convert(op);
      case DW_OP_plus_uconst:
        top = cut(x.plus(op.number), top);
        return true;
      case DW_OP_neg:
        top = cut(Formula::number(0).with(Op::kSubtract, x), top);
        return true;
      case DW_OP_not:
        top = cut(x.with(Op::kXor, Formula::number(UINT64_MAX)), top);
        return true;
      case DW_OP_abs: {
        const Formula sign = x.with(Op::kShiftRight, Formula::number(63), top.is_signed.value_or(true));
        top = cut(x.with(Op::kXor, sign).with(Op::kSubtract, sign), top);
        return top.is_signed.value_or(true);
      }
      default:
        return false;
    }
  }

  bool combine(uint8_t code) {
    constexpr auto kArithmetic = std::to_array<std::pair<uint8_t, Op>>({{DW_OP_plus, Op::kAdd},
                                                                        {DW_OP_minus, Op::kSubtract},
                                                                        {DW_OP_mul, Op::kMultiply},
                                                                        {DW_OP_div, Op::kDivide},
                                                                        {DW_OP_mod, Op::kRemainder},
                                                                        {DW_OP_and, Op::kAnd},
                                                                        {DW_OP_or, Op::kOr},
                                                                        {DW_OP_xor, Op::kXor},
                                                                        {DW_OP_shl, Op::kShiftLeft},
                                                                        {DW_OP_shr, Op::kShiftRight},
                                                                        {DW_OP_shra, Op::kShiftRight}});
    if (stack_.size() < 2) return false;
    const Formula right = stack_.back().formula;
    stack_.pop_back();
    Number& left = stack_.back();
    const auto* const row = std::ranges::find(kArithmetic, code, &std::pair<uint8_t, Op>::first);
    if (row == kArithmetic.end()) return compare(code, left, right);
    const bool is_shift = row->second == Op::kShiftRight;
    const bool is_signed = is_shift ? code == DW_OP_shra : left.is_signed.value_or(code != DW_OP_mod);
    const Formula operand =
        is_shift ? cut(left.formula, {.size = left.size, .is_signed = is_signed}).formula : left.formula;
    const bool is_by_sign = is_shift || row->second == Op::kDivide || row->second == Op::kRemainder;
    left = cut(operand.with(row->second, right, is_signed && is_by_sign), left);
    return true;
  }

  static bool compare(uint8_t code, Number& left, const Formula& right) {
    if (code < DW_OP_eq || code > DW_OP_ne) return false;
    const bool is_signed = left.is_signed.value_or(true);
    Formula result = left.formula.with(Op::kEqual, right);
    if (code == DW_OP_lt || code == DW_OP_ge) result = left.formula.with(Op::kLess, right, is_signed);
    if (code == DW_OP_gt || code == DW_OP_le) result = right.with(Op::kLess, left.formula, is_signed);
    const bool is_opposite = code == DW_OP_ne || code == DW_OP_ge || code == DW_OP_le;
    left = {is_opposite ? result.with(Op::kXor, Formula::number(1)) : result};
    return true;
  }

  // Gives the top the type that `op` names, if that is an integer which fits a register.
  bool convert(const Dwarf_Op& op) {
    Dwarf_Die type;
    if (dwarf_getlocation_die(&attribute_, &op, &type) != 0) return false;
    const uint64_t size = host::number_attribute(type, DW_AT_byte_size).value_or(0);
    const uint64_t encoding = host::number_attribute(type, DW_AT_encoding).value_or(0);
    const bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    const bool is_unsigned =
        encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char || encoding == DW_ATE_boolean;
    if (size > kWord || !std::has_single_bit(size) || (!is_signed && !is_unsigned)) return false;
    // LLVM describes a bool as a type of one bit.
    if (host::text_attribute(type, DW_AT_name) == "DW_ATE_unsigned_1")
      stack_.back().formula = stack_.back().formula.with(Op::kAnd, Formula::number(1));
    stack_.back() = cut(stack_.back().formula, {.size = static_cast<uint32_t>(size), .is_signed = is_signed});
    return true;
  }

  [[nodiscard]] std::optional<Formula> frame_base() const {
    const Location base = location_at(point_.function, DW_AT_frame_base, point_);
    if (base.operations.empty() || std::ranges::count(base.operations, DW_OP_fbreg, &Dwarf_Op::atom) != 0)
      return std::nullopt;
    const std::optional<uint64_t> number = register_named_by(base.operations[0]);
    return number ? register_value(*number) : Translator(point_, base.attribute).run(base.operations);
  }

  std::optional<Formula> static_address(const Dwarf_Op& op) {
    Dwarf_Addr address = op.number;
    Dwarf_Attribute indexed;
    if (op.atom != DW_OP_addr &&
        (dwarf_getlocation_attr(&attribute_, &op, &indexed) != 0 || dwarf_formaddr(&indexed, &address) != 0))
      return std::nullopt;
    // The linker leaves 0 for what it has dropped.
    if (!point_.static_bias || address == 0) return std::nullopt;
    return Formula::in_register(arch::kInstructionPointer).plus(*point_.static_bias + address);
  }

  std::optional<Formula> entry_value(const Dwarf_Op& op) {
    Dwarf_Attribute inner;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation_attr(&attribute_, &op, &inner) != 0 ||
        dwarf_getlocation(&inner, &operations, &count) != 0 || count != 1)
      return std::nullopt;
    std::optional<Formula> value = register_named_by(*operations).and_then(register_value);
    if (!value || point_.is_function_entry) return value;
    value->steps[0].op = Op::kEntryRegister;
    return point_.knows_entry && std::ranges::count(arch::kCallArguments, value->steps[0].operand) != 0
               ? value
               : std::nullopt;
  }

  std::optional<Formula> typed_constant(const Dwarf_Op& op) {
    Dwarf_Attribute inner;
    Dwarf_Block block{};
    if (dwarf_getlocation_attr(&attribute_, &op, &inner) != 0 || dwarf_formblock(&inner, &block) != 0)
      return std::nullopt;
    return Formula::number(read_as<uint64_t>(bytes_in(block)));
  }

  const CodePoint& point_;
  Dwarf_Attribute attribute_;
  std::vector<Number> stack_;
};

}  // namespace

Pieces locate_variable(Dwarf_Die variable, uint32_t size, const CodePoint& point) {
  const Location location = location_at(variable, DW_AT_location, point);
  if (location.operations.empty()) return constant_value(variable, size);
  Translator translator(point, location.attribute);
  const auto ends_piece = [](const Dwarf_Op& op) {
    return op.atom == DW_OP_piece || op.atom == DW_OP_bit_piece;
  };
  if (std::ranges::none_of(location.operations, ends_piece))
    return translator.pieces(location.operations, size);

  Pieces pieces;
  uint32_t covered = 0;
  Operations rest = location.operations;
  for (auto end = std::ranges::find_if(rest, ends_piece); end != rest.end();
       end = std::ranges::find_if(rest, ends_piece)) {
    const bool is_in_bits = end->atom == DW_OP_bit_piece;
    const uint64_t bytes = is_in_bits ? end->number / 8 : end->number;
    if (bytes > size - covered || (is_in_bits && (end->number % 8 != 0 || end->number2 != 0))) break;
    if (bytes != 0)
      std::ranges::move(translator.pieces({rest.begin(), end}, bytes), std::back_inserter(pieces));
    covered += bytes;
    rest = {end + 1, rest.end()};
  }
  if (covered < size) pieces.push_back({.size = size - covered});
  return pieces;
}

std::optional<Formula> frame_address(const CodePoint& point) {
  const std::optional<host::CallFrames::Base> base = point.frame();
  const std::optional<uint32_t> offset =
      base && base->dwarf_register ? arch::dwarf_register_offset(*base->dwarf_register) : std::nullopt;
  return offset ? std::optional(Formula::in_register(*offset).plus(base->offset)) : std::nullopt;
}

bool has_one_location(Dwarf_Die variable) {
  Dwarf_Attribute attribute;
  Dwarf_Block block{};
  return dwarf_formblock(dwarf_attr_integrate(&variable, DW_AT_location, &attribute), &block) == 0;
}

}  // namespace sonde::providers
