#include "output/kernel_format/evaluator.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"

namespace sonde::output::trace {

namespace {

using Kind = Expression::Kind;

// No record is larger, so a longer array can only come from a wrong length.
constexpr size_t kLongestArray = 8192;

// The value of a pointer into the record is not known, but is never null.
constexpr Integer kAddress{.bits = 1, .is_known = false};

void put_array(Buffer& out, std::string_view bytes, size_t count, size_t size) {
  size = std::clamp<size_t>(size, 1, 8);
  out.put('{');
  for (size_t i = 0; i < std::min(count, kLongestArray / size); ++i) {
    if (i > 0) out.put(',');
    put_prefixed_hex(out, convert(read_as<uint64_t>(bytes, i * size), {size, false}).bits);
  }
  out.put('}');
}

}  // namespace

void put_prefixed_hex(Buffer& out, uint64_t value, size_t least_digits) {
  out.put("0x");
  out.put_hex(value, least_digits);
}

void put_flags(Buffer& out, uint64_t flags, std::span<const Name> names, std::string_view separator) {
  const size_t start = out.size();
  for (const Name& name : names) {
    if (flags == 0 || (flags & name.value) != name.value) continue;
    flags &= ~name.value;
    if (out.size() > start) out.put(separator);
    out.put(name.text);
  }
  if (flags == 0) return;
  if (out.size() > start) out.put(separator);
  put_prefixed_hex(out, flags);
}

void put_bitmap(Buffer& out, std::string_view bytes, size_t bit_count) {
  for (size_t word = (bit_count + 31) / 32; word-- > 0;) {
    const size_t bits = std::min<size_t>(bit_count - (word * 32), 32);
    out.put_hex(extend_bits(read_as<uint32_t>(bytes, word * 4), bits, false), (bits + 3) / 4);
    if (word > 0) out.put(',');
  }
}

void put_hex_bytes(Buffer& out, std::string_view bytes, size_t count, std::string_view separator) {
  for (size_t i = 0; i < std::min(count, kLongestArray); ++i) {
    if (i > 0) out.put(separator);
    out.put_hex(read_as<uint8_t>(bytes, i), 2);
  }
}

const Expression& Evaluator::chosen(const Expression& conditional) const {
  const std::vector<Expression>& operands = conditional.operands;
  return operands[operands.size() - (number(operands[0]).bits != 0 ? 2 : 1)];
}

const Field* Evaluator::field_of(const Expression& expression) const {
  if (expression.kind == Kind::kConditional) return field_of(chosen(expression));
  return expression.kind == Kind::kCast ? field_of(expression.operands[0]) : expression.field;
}

std::string_view Evaluator::memory(const Field& field) const {
  if (field.storage == Field::Storage::kInline) {
    return slice(record_, field.offset, field.size == 0 ? record_.size() : field.size);
  }
  const size_t base = field.storage == Field::Storage::kRelLoc ? field.offset + field.size : 0;
  return slice(record_, base + read_as<uint16_t>(record_, field.offset),
               read_as<uint16_t>(record_, field.offset + 2));
}

std::string_view Evaluator::memory(const Expression& expression) const {
  const Field* const field = field_of(expression);
  return field != nullptr ? memory(*field) : "";
}

Integer Evaluator::number(const Field& field) const {
  return convert(read_as<uint64_t>(record_, field.offset), {std::clamp(field.size, 1U, 8U), field.is_signed});
}

Integer Evaluator::element(const Expression& array, const Expression& index) const {
  const Field* const field = field_of(array);
  if (field == nullptr) return {.is_known = false};
  const size_t size = field->count != 0 ? field->size / field->count : type_named(field->type).size;
  IntegerType type{std::clamp<size_t>(size, 1, 8), field->is_signed};
  if (array.kind == Kind::kCast) {
    const IntegerType pointee = type_named(slice(array.text, 0, array.text.find_last_not_of(" *") + 1));
    if (pointee.size != 0) type = pointee;
  }
  return convert(read_as<uint64_t>(memory(*field), (number(index).bits % kLongestArray) * type.size), type);
}

Integer Evaluator::number(const Expression& expression) const {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case Kind::kConstant:
      return expression.value;
    case Kind::kField:
      if (expression.field == nullptr) return {.is_known = false};
      return expression.field->storage == Field::Storage::kInline ? number(*expression.field) : kAddress;
    case Kind::kCast: {
      const Integer value = number(operands[0]);
      const IntegerType type = type_named(expression.text);
      return type.size == 0 || !value.is_known ? value : convert(value.bits, type);
    }
    case Kind::kBinary:
      return calculate(*expression.op, number(operands[0]), number(operands[1]));
    case Kind::kConditional: {
      const Integer condition = number(operands[0]);
      if (condition.bits == 0) return number(operands.back());
      return operands.size() == 2 ? condition : number(operands[1]);
    }
    case Kind::kElement:
      return element(operands[0], operands[1]);
    case Kind::kLength:
      return {.bits = read_as<uint16_t>(record_, expression.field->offset + 2)};
    case Kind::kSwap: {
      const size_t size = expression.value.bits;
      return convert(std::byteswap(number(operands[0]).bits) >> (64 - (size * 8)), {size, false});
    }
    default:
      return kAddress;
  }
}

void Evaluator::put_field(Buffer& out, const Field& field) const {
  const bool holds_bytes =
      field.type.contains("char") || field.type.contains("u8") || field.type.contains("s8");
  if (field.is_array && holds_bytes) {
    out.put(c_string_at(memory(field)));
  } else if (field.is_array) {
    put_hex_bytes(out, memory(field), memory(field).size(), "");
  } else if (field.type.contains('*')) {
    put_prefixed_hex(out, number(field).bits);
  } else {
    out.put_integer(number(field).bits, number(field).is_signed);
  }
}

void Evaluator::put_text(Buffer& out, const Expression& expression) const {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case Kind::kConstant:
    case Kind::kString:
      return out.put(expression.text);
    case Kind::kCast:
      return put_text(out, operands[0]);
    case Kind::kConditional:
      return put_text(out, chosen(expression));
    case Kind::kFlags:
      return put_flags(out, number(operands[0]).bits, expression.names, operands[1].text);
    case Kind::kSymbolic: {
      const uint64_t value = number(operands[0]).bits;
      const auto name = std::ranges::find(expression.names, value, &Name::value);
      return name != expression.names.end() ? out.put(name->text) : put_prefixed_hex(out, value);
    }
    case Kind::kHex:
      return put_hex_bytes(out, memory(operands[0]), number(operands[1]).bits, expression.text);
    case Kind::kArray:
      return put_array(out, memory(operands[0]), number(operands[1]).bits, number(operands[2]).bits);
    case Kind::kBitmap:
      return put_bitmap(out, memory(expression), memory(expression).size() * 8);
    default: {
      if (expression.field != nullptr && expression.field->is_array)
        return out.put(c_string_at(memory(expression)));
      // The string stayed in the kernel's memory, so only its address can be shown.
      const uint64_t address = number(expression).bits;
      return address == 0 ? out.put("(null)") : put_prefixed_hex(out, address);
    }
  }
}

}  // namespace sonde::output::trace
