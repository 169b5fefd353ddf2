#include "output/kernel_format/evaluator.h"

#include <algorithm>
#include <vector>

#include "output/data/value.h"

namespace sonde::output::trace {

namespace {

// No record is larger, so no honest length is.
constexpr size_t kLongestArray = 8192;

bool is_op(const tep_print_arg* node, std::string_view op) {
  return node != nullptr && node->type == TEP_PRINT_OP && node->op.op == op;
}

bool is_absent(const tep_print_arg* node) { return node == nullptr || node->type == TEP_PRINT_NULL; }

// A table ends at its first null name, which libtraceevent reads as "0".
std::vector<Name> names_in(const tep_print_flag_sym* entry) {
  std::vector<Name> names;
  for (; entry != nullptr; entry = entry->next) {
    const Integer value = parse_literal(entry->value);
    const bool ends = entry->next == nullptr && entry->str == std::string_view("0");
    if (value.is_known && !ends) names.push_back({value.bits, entry->str});
  }
  return names;
}

void put_symbol(Buffer& out, Integer value, std::span<const Name> names) {
  const auto name = std::ranges::find(names, value.bits, &Name::value);
  if (name != names.end()) {
    out.put(name->text);
    return;
  }
  out.put("0x");
  out.put_hex(value.bits);
}

}  // namespace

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
  out.put("0x");
  out.put_hex(flags);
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

// The branch that a conditional takes, or the node itself.
const tep_print_arg* Evaluator::chosen(const tep_print_arg* node) const {
  while (is_op(node, "?") && is_op(node->op.right, ":")) {
    const tep_print_arg_op& branches = node->op.right->op;
    node = number(node->op.left).bits != 0 ? branches.left : branches.right;
  }
  return node;
}

const tep_format_field* Evaluator::field_of(const tep_print_arg* node) const {
  node = chosen(node);
  if (node == nullptr) return nullptr;
  switch (node->type) {
    case TEP_PRINT_FIELD:
      return tep_find_any_field(event_, node->field.name);
    case TEP_PRINT_STRING:
      return tep_find_any_field(event_, node->string.string);
    case TEP_PRINT_BITMASK:
    case TEP_PRINT_CPUMASK:
      return tep_find_any_field(event_, node->bitmask.bitmask);
    case TEP_PRINT_DYNAMIC_ARRAY:
    case TEP_PRINT_DYNAMIC_ARRAY_LEN:
      return node->dynarray.field;
    case TEP_PRINT_TYPE:
      return field_of(node->typecast.item);
    default:
      return nullptr;
  }
}

std::string_view Evaluator::memory(const tep_format_field& field) const {
  if ((field.flags & TEP_FIELD_IS_DYNAMIC) == 0) {
    return slice(record_, field.offset, field.size == 0 ? record_.size() : field.size);
  }
  const size_t base = (field.flags & TEP_FIELD_IS_RELATIVE) != 0 ? field.offset + field.size : 0;
  return slice(record_, base + read_as<uint16_t>(record_, field.offset),
               read_as<uint16_t>(record_, field.offset + 2));
}

std::string_view Evaluator::memory(const tep_print_arg* node) const {
  const tep_format_field* const field = field_of(node);
  return field != nullptr ? memory(*field) : "";
}

Integer Evaluator::number(const tep_format_field& field) const {
  const IntegerType type{static_cast<size_t>(std::clamp(field.size, 1, 8)),
                         (field.flags & TEP_FIELD_IS_SIGNED) != 0};
  return convert(read_as<uint64_t>(record_, field.offset), type);
}

Integer Evaluator::element(const tep_print_arg* array, const tep_print_arg* index) const {
  const tep_format_field* const field = field_of(array);
  if (field == nullptr) return {.is_known = false};
  IntegerType type{std::clamp(field->elementsize, 1U, 8U), (field->flags & TEP_FIELD_IS_SIGNED) != 0};
  if (array->type == TEP_PRINT_TYPE) {
    const std::string_view pointer = array->typecast.type;
    const IntegerType pointee = type_named(pointer.substr(0, pointer.find_last_not_of(" *") + 1));
    if (pointee.size != 0) type = pointee;
  }
  return convert(read_as<uint64_t>(memory(*field), (number(index).bits % kLongestArray) * type.size), type);
}

Integer Evaluator::operation(const tep_print_arg_op& op) const {
  if (op.op == std::string_view("[")) return element(op.left, op.right);
  if (is_absent(op.left)) return apply_unary(op.op, number(op.right));
  return apply_binary(op.op, number(op.left), number(op.right));
}

Integer Evaluator::number(const tep_print_arg* node) const {
  node = chosen(node);
  if (is_absent(node)) return {};
  switch (node->type) {
    case TEP_PRINT_ATOM:
      return parse_literal(node->atom.atom);
    case TEP_PRINT_FIELD: {
      const tep_format_field* const field = field_of(node);
      return field != nullptr ? number(*field) : Integer{.is_known = false};
    }
    case TEP_PRINT_DYNAMIC_ARRAY_LEN:
      return {.bits = read_as<uint16_t>(record_, node->dynarray.field->offset + 2)};
    case TEP_PRINT_TYPE: {
      const Integer value = number(node->typecast.item);
      const IntegerType type = type_named(node->typecast.type);
      return type.size == 0 || !value.is_known ? value : convert(value.bits, type);
    }
    case TEP_PRINT_OP:
      return operation(node->op);
    default:
      return {.bits = 1, .is_known = false};  // an address, which is never null
  }
}

void Evaluator::put_array(Buffer& out, const tep_print_arg_int_array& array) const {
  const std::string_view bytes = memory(array.field);
  const size_t size = std::clamp<size_t>(number(array.el_size).bits, 1, 8);
  const size_t count = std::min<size_t>(number(array.count).bits, kLongestArray / size);
  out.put('{');
  for (size_t i = 0; i < count; ++i) {
    out.put(i == 0 ? "0x" : ",0x");
    out.put_hex(convert(read_as<uint64_t>(bytes, i * size), {size, false}).bits);
  }
  out.put('}');
}

void Evaluator::put_field(Buffer& out, const tep_format_field& field) const {
  if ((field.flags & TEP_FIELD_IS_STRING) != 0) {
    out.put(c_string_at(memory(field)));
  } else if ((field.flags & TEP_FIELD_IS_ARRAY) != 0) {
    put_hex_bytes(out, memory(field), memory(field).size(), "");
  } else if ((field.flags & TEP_FIELD_IS_POINTER) != 0) {
    out.put("0x");
    out.put_hex(number(field).bits);
  } else {
    out.put_integer(number(field).bits, number(field).is_signed);
  }
}

void Evaluator::put_text(Buffer& out, const tep_print_arg* node) const {
  node = chosen(node);
  if (is_absent(node)) return;
  switch (node->type) {
    case TEP_PRINT_ATOM:
      out.put(node->atom.atom);
      break;
    case TEP_PRINT_TYPE:
      put_text(out, node->typecast.item);
      break;
    case TEP_PRINT_FLAGS:
      put_flags(out, number(node->flags.field).bits, names_in(node->flags.flags),
                node->flags.delim != nullptr ? node->flags.delim : "");
      break;
    case TEP_PRINT_SYMBOL:
      put_symbol(out, number(node->symbol.field), names_in(node->symbol.symbols));
      break;
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
      put_hex_bytes(out, memory(node->hex.field), number(node->hex.size).bits,
                    node->type == TEP_PRINT_HEX ? " " : "");
      break;
    case TEP_PRINT_INT_ARRAY:
      put_array(out, node->int_array);
      break;
    case TEP_PRINT_BITMASK:
    case TEP_PRINT_CPUMASK:
      put_bitmap(out, memory(node), memory(node).size() * 8);
      break;
    default: {
      const tep_format_field* const field = field_of(node);
      if (field != nullptr && (field->flags & TEP_FIELD_IS_ARRAY) != 0) {
        out.put(c_string_at(memory(*field)));
      } else if (const uint64_t address = number(node).bits; address == 0) {
        out.put("(null)");
      } else {  // a string that stayed in the kernel's memory
        out.put("0x");
        out.put_hex(address);
      }
    }
  }
}

}  // namespace sonde::output::trace
