#include <algorithm>

#include "base/suggest.h"
#include "lower/values/fields.h"
#include "lower/values/storage.h"
#include "sema/casts.h"
#include "sema/evaluator.h"
#include "types/c_names.h"

namespace sonde::sema {
namespace {

constexpr uint64_t kLargestType = uint64_t{1} << 30;
constexpr uint64_t kLargestString = 32768;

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
    if (count > kLargestString) return nullptr;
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

// As in C++, a struct, union or enum may be named without its keyword.
Type Evaluator::tagged_type(const std::string& name) {
  for (const char* keyword : {"struct ", "union ", "enum "}) {
    if (const Type type = named_type(keyword + name)) return type;
  }
  return nullptr;
}

// What a name stands for if it is a macro's parameter. A word that the caller has passed counts only if no
// type has the parameter's own name, as one has in `(struct sock *)sock`.
Type Evaluator::passed_type(const ast::TypeName& name) {
  const auto passed = environment_->expressions.find(name.name);
  if (passed == environment_->expressions.end()) return nullptr;
  const Closure given = passed->second;
  const ScopedValue caller(environment_, given.environment);
  if (const auto* written = given.node->as<ast::TypeOperand>())
    return name.keyword.empty() ? resolve_type(written->type) : nullptr;
  const auto* word = given.node->as<ast::Identifier>();
  const std::string keyword = name.keyword.empty() ? "" : name.keyword + " ";
  if (word == nullptr || named_type(keyword + name.name) != nullptr) return nullptr;
  const Type type = named_type(keyword + word->name);
  return type != nullptr || !keyword.empty() ? type : tagged_type(word->name);
}

// Whether it is plainly a type, which takes no look at the kernel's.
bool Evaluator::is_type(const ast::Node& node) {
  const ast::Node& given = *resolve(node).node;
  const auto* word = given.as<ast::Identifier>();
  if (word == nullptr || &given == &node) return given.as<ast::TypeOperand>() != nullptr;
  return word->name.contains("int") && types::fixed_c_type(e().types, word->name) != nullptr;
}

Type Evaluator::resolve_type(const ast::TypeName& name) {
  const std::string spelled = name.keyword.empty() ? name.name : name.keyword + " " + name.name;
  Type type = name.of != nullptr ? operand_type(*name.of) : passed_type(name);
  if (type == nullptr) type = named_type(spelled);
  if (type == nullptr && name.keyword.empty()) type = tagged_type(spelled);
  if (type == nullptr) {
    std::vector<std::string> names = e().unit.catalog.type_names(e().context->scope);
    for (const auto& [own, ignored] : own_types(e().types)) names.insert(names.begin(), own);
    std::string help = did_you_mean(spelled, names);
    if (environment_->expressions.contains(name.name)) help = "pass a type to the macro as typeof(TYPE)";
    e().error("unknown-type"_tag, name.range, fmt::format("there is no type '{}'", spelled))
        .help(help.empty() ? "define it at the top of the script, or #include its header" : help);
    return e().types.unknown();
  }
  for (const ast::TypeName::Suffix& suffix : name.suffixes) {
    if (type->is(Kind::kUnknown)) break;
    type = with_suffix(e().types, type, suffix);
    if (type != nullptr) continue;
    e().error("value-too-large"_tag, name.range, "this type is too large")
        .help(fmt::format("a string or buffer may have {} bytes, and an array {}", kLargestString,
                          kLargestType));
    return e().types.unknown();
  }
  return type;
}

Type Evaluator::operand_type(const ast::Node& operand) {
  const Closure given = resolve(operand);
  const ScopedValue caller(environment_, given.environment);
  if (const auto* written = given.node->as<ast::TypeOperand>()) return resolve_type(written->type);
  if (const auto* index = given.node->as<ast::Index>(); index != nullptr && is_type(*index->object)) {
    if (const auto* count = resolve(*index->index).node->as<ast::Integer>())
      return resolve_type(
          {.range = operand.range, .of = index->object, .suffixes = {{.count = count->value}}});
  }
  if (const auto* word = given.node->as<ast::Identifier>()) {
    const builtins::Builtin* builtin = builtins::find(word->name);
    const bool stands_alone = builtin != nullptr && builtin->can_stand_alone();
    const bool is_builtin = stands_alone && !builtin->gives_way();
    if (const Type type = is_builtin ? nullptr : named_type(word->name)) return type;
    const bool is_value =
        stands_alone || script_.macros.contains(word->name) || script_.find_define(word->name) != nullptr;
    if (const Type type = is_value ? nullptr : tagged_type(word->name)) return type;
  }
  return type_only(*given.node).type;
}

// "a.b.c", or nothing if the node is not only names and dots.
std::string Evaluator::member_path(const ast::Node& node) {
  const Closure given = resolve(node);
  const ScopedValue caller(environment_, given.environment);
  if (const auto* word = given.node->as<ast::Identifier>()) return word->name;
  const auto* field = given.node->as<ast::Field>();
  const std::string outer = field != nullptr ? member_path(*field->object) : "";
  return outer.empty() ? outer : outer + "." + field->name.text;
}

Value Evaluator::cast_to(Type type, const Value& operand) {
  if (type->is_flexible) type = e().types.integer(type->size, true);
  // As in `@t = ((uint8)@t.1, 1)`, where only the cast can settle the type.
  if (operand.is_unknown() && type->is_scalar() &&
      script_.inference.guess != lower::Inference::Guess::kNothing) {
    return lower::scalar_value(type, e().cpu());
  }
  return convert(e(), operand, type);
}

// In a macro, (a)-b and (a)*b are casts if the caller passes a type. The parser cannot know that.
std::optional<Value> Evaluator::cast_in_disguise(const ast::Binary& binary) {
  const bool negates = binary.op == ast::BinaryOp::kSubtract;
  const bool could_be_unary =
      negates || binary.op == ast::BinaryOp::kMultiply || binary.op == ast::BinaryOp::kBitAnd;
  if (!could_be_unary || binary.right->as<ast::Binary>() != nullptr || !is_type(*binary.left))
    return std::nullopt;
  const ast::UnaryOp op = negates                                 ? ast::UnaryOp::kNegate
                          : binary.op == ast::BinaryOp::kMultiply ? ast::UnaryOp::kDereference
                                                                  : ast::UnaryOp::kAddressOf;
  const Type type = operand_type(*binary.left);
  return cast_to(type, apply(op, *binary.right));
}

Value Evaluator::evaluate(const ast::Cast& cast, Use /*use*/) {
  const Type type = resolve_type(cast.type);
  return cast_to(type, visit(*cast.operand));
}

Value Evaluator::evaluate(const ast::TypeOperand& /*operand*/, Use /*use*/) {
  e().error("type-as-value"_tag, "this is a type, where a value is needed")
      .help("a cast goes in front of a value, as in (struct name *)arg0; typeinfo(TYPE) describes a type");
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
  if (outer->is(Kind::kUnknown)) return e().unknown();
  std::string members = offset.path[0].text;
  // A macro's parameter names the member, unless it happens to have the name of one in a fixed struct.
  const auto passed = environment_->expressions.find(members);
  if (passed != environment_->expressions.end() &&
      (outer->field(members) == nullptr || resolve(*offset.operand).node != offset.operand)) {
    const ScopedValue caller(environment_, passed->second.environment);
    if (std::string path = member_path(*passed->second.node); !path.empty()) members = std::move(path);
  }
  for (const ast::Name& name : std::span(offset.path).subspan(1)) members += "." + name.text;

  const ScopedValue at(e().range, offset.path.front().range.through(offset.path.back().range));
  const std::optional<Word> bytes = lower::offset_of(e(), outer, members);
  if (!bytes) return e().unknown();
  return bytes->is_constant() ? e().literal(bytes->value()) : e().unsigned_value(*bytes);
}

Value Evaluator::evaluate(const ast::TypeInfo& info, Use /*use*/) {
  const Type type = operand_type(*info.operand);
  if (type->is(Kind::kUnknown)) return e().unknown();
  return lower::make_record(e(), {"btf_id", "base_type", "full_type"},
                            {e().literal(0), e().literal(base_name(type)), e().literal(describe(type))});
}

}  // namespace sonde::sema
