#include <algorithm>

#include "base/suggest.h"
#include "lower/values/fields.h"
#include "lower/values/storage.h"
#include "sema/casts.h"
#include "sema/evaluator.h"

namespace sonde::sema {
namespace {

constexpr uint64_t kLargestType = uint64_t{1} << 30;
constexpr uint64_t kLargestCapacity = 32768;

std::vector<std::pair<std::string, Type>> own_types(types::TypeTable& table) {
  std::vector<std::pair<std::string, Type>> all = {{"bool", table.boolean()},
                                                   {"void", table.void_type()},
                                                   {"string", table.string(0)},
                                                   {"buffer", table.buffer(0)},
                                                   {"inet", table.opaque(Kind::kInet)},
                                                   {"macaddr_t", table.opaque(Kind::kMacAddress)},
                                                   {"ksym_t", table.opaque(Kind::kKernelSymbol)},
                                                   {"usym_t", table.opaque(Kind::kUserSymbol)},
                                                   {"timestamp", table.opaque(Kind::kTimestamp)},
                                                   {"cgroup_path_t", table.opaque(Kind::kCgroupPath)}};
  for (uint32_t size = 1; size <= 8; size *= 2) {
    all.emplace_back(fmt::format("int{}", size * 8), table.integer(size, true));
    all.emplace_back(fmt::format("uint{}", size * 8), table.integer(size, false));
  }
  return all;
}

// Null if it is too large.
Type with_suffix(types::TypeTable& table, Type type, const ast::TypeName::Suffix& suffix) {
  if (suffix.is_pointer) return table.pointer(type);
  const uint64_t count = suffix.count.value_or(0);
  if (type->is(Kind::kInet)) return type;
  if ((type->is(Kind::kString) || type->is(Kind::kBuffer)) && type->count == 0) {
    if (count > kLargestCapacity) return nullptr;
    return type->is(Kind::kString) ? table.string(count) : table.buffer(count);
  }
  return count > kLargestType || count * type->size > kLargestType ? nullptr : table.array(type, count);
}

struct Extent {
  uint32_t size = 0;
  uint32_t alignment = 1;
};

// What a C struct of the same fields would take. sonde's own layout has more padding.
Extent packed_extent(Type type) {
  if (type->is(Kind::kString) || type->is(Kind::kBuffer)) return {.size = type->count};
  if (type->is(Kind::kArray))
    return {.size = type->size, .alignment = packed_extent(type->element).alignment};
  if (!type->is_product())
    return {.size = type->size, .alignment = std::clamp(type->size & -type->size, 1U, 8U)};
  Extent whole;
  const auto align = [&](uint32_t unit) { whole.size = (whole.size + unit - 1) / unit * unit; };
  for (const types::Field& field : type->fields()) {
    const Extent part = packed_extent(field.type);
    align(part.alignment);
    whole = {.size = whole.size + part.size, .alignment = std::max(whole.alignment, part.alignment)};
  }
  align(whole.alignment);
  return whole;
}

std::string base_name(Type type) {
  switch (type->kind) {
    case Kind::kInteger:
    case Kind::kEnum:
      return "int";
    case Kind::kPointer:
      return "pointer";
    case Kind::kArray:
      return type->is_text ? "string" : "array";
    case Kind::kStruct:
      return "c_type";
    case Kind::kString:
      return "string";
    case Kind::kBuffer:
      return "buffer";
    case Kind::kTuple:
      return "tuple";
    case Kind::kRecord:
      return "record";
    case Kind::kKernelStack:
      return "kstack";
    case Kind::kUserStack:
      return "ustack";
    default:
      return describe(type);
  }
}

}  // namespace

Type Evaluator::named_type(const std::string& name) {
  for (const auto& [own, type] : own_types(e().types)) {
    if (own == name) return type;
  }
  const Type type = e().unit.catalog.find_type(name, e().context->scope);
  for (Type part = type; part != nullptr; part = part->element)
    e().program().bound_to_build |= part->origin == types::Origin::kDebugInfo;
  return type;
}

Type Evaluator::resolve_type(const ast::TypeName& name) {
  const std::string spelled = name.keyword.empty() ? name.name : name.keyword + " " + name.name;
  Type type = name.of != nullptr ? operand_type(*name.of) : named_type(spelled);
  if (type == nullptr) {
    std::vector<std::string> names = e().unit.catalog.type_names(e().context->scope);
    for (const auto& [own, ignored] : own_types(e().types)) names.insert(names.begin(), own);
    std::string help = did_you_mean(spelled, names);
    if (named_type("struct " + spelled) != nullptr) help = fmt::format("did you mean 'struct {}'?", spelled);
    e().error("unknown-type"_tag, name.range, fmt::format("there is no type '{}'", spelled))
        .help(help.empty() ? "define it at the top of the script, or #include its header" : help);
    return e().types.unknown();
  }
  for (const ast::TypeName::Suffix& suffix : name.suffixes) {
    if (type->is(Kind::kUnknown)) break;
    type = with_suffix(e().types, type, suffix);
    if (type != nullptr) continue;
    e().error("value-too-large"_tag, name.range, "this type is too large")
        .help(fmt::format("a string or buffer may have {} bytes, and an array {}", kLargestCapacity,
                          kLargestType));
    return e().types.unknown();
  }
  return type;
}

Type Evaluator::operand_type(const ast::Node& operand) {
  if (const auto* written = operand.as<ast::TypeOperand>()) return resolve_type(written->type);
  if (const auto* word = operand.as<ast::Identifier>()) {
    const builtins::Builtin* builtin = builtins::find(word->name);
    const bool is_value = environment_->expressions.contains(word->name) ||
                          (builtin != nullptr && !builtin->has(builtins::kExtension));
    if (const Type type = is_value ? nullptr : named_type(word->name)) return type;
  }
  return type_only(operand).type;
}

Value Evaluator::evaluate(const ast::Cast& cast, Use /*use*/) {
  Type type = resolve_type(cast.type);
  if (type->is_flexible) type = e().types.integer(type->size, true);
  const Value operand = visit(*cast.operand);
  // As in `@t = ((uint8)@t.1, 1)`, where only the cast can settle the type.
  if (operand.is_unknown() && type->is_scalar() &&
      script_.inference.guess != lower::Inference::Guess::kNothing) {
    return lower::scalar_value(type, e().cpu());
  }
  return convert(e(), operand, type);
}

Value Evaluator::evaluate(const ast::TypeOperand& /*operand*/, Use /*use*/) {
  e().error("type-as-value"_tag, "this is a type, where a value is needed")
      .help("a cast goes in front of a value: (TYPE)value");
  return e().unknown();
}

Value Evaluator::evaluate(const ast::SizeOf& size, Use /*use*/) {
  const Type type = operand_type(*size.operand);
  if (type->is(Kind::kUnknown)) return e().unknown();
  const Word bytes = type->is_product() || type->is(Kind::kVoid) ? Word(packed_extent(type).size)
                                                                 : lower::size_of(e(), type);
  return bytes.is_constant() ? e().literal(bytes.value()) : e().unsigned_value(bytes);
}

Value Evaluator::evaluate(const ast::OffsetOf& offset, Use /*use*/) {
  const Type outer = operand_type(*offset.operand);
  Type type = outer;
  uint32_t total = 0;
  std::string members;
  for (const ast::Name& name : offset.path) {
    if (type->is(Kind::kUnknown)) return e().unknown();
    const types::Field* field = type->field(name.text);
    if (field == nullptr) return missing_field(type, name);
    total += field->offset;
    type = field->type;
    members += (members.empty() ? "" : ".") + name.text;
  }
  const Word bytes = lower::offset_of(e(), outer, members, total);
  return bytes.is_constant() ? e().literal(bytes.value()) : e().unsigned_value(bytes);
}

Value Evaluator::evaluate(const ast::TypeInfo& info, Use /*use*/) {
  const Type type = operand_type(*info.operand);
  if (type->is(Kind::kUnknown)) return e().unknown();
  return lower::make_record(e(), {"btf_id", "base_type", "full_type"},
                            {e().literal(0), e().literal(base_name(type)), e().literal(describe(type))});
}

}  // namespace sonde::sema
