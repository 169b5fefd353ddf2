#include "types/type.h"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>
#include <utility>

#include "artifact/abi.h"

namespace sonde::types {
namespace {

constexpr uint32_t round_up(uint32_t size, uint32_t unit) { return (size + unit - 1) / unit * unit; }

template <typename... Parts>
void append_bytes(std::string& key, const Parts&... parts) {
  (key.append(reinterpret_cast<const char*>(&parts), sizeof(Parts)), ...);
}

uintptr_t identity(Type type) { return reinterpret_cast<uintptr_t>(type); }

std::string describe_product(Type type) {
  std::string text;
  for (const Field& field : type->fields()) {
    text += (text.empty() ? "" : ", ") + (field.name.empty() ? "" : field.name + "=") + describe(field.type);
  }
  return "(" + text + ")";
}

}  // namespace

const std::vector<Field>& TypeInfo::fields() const {
  if (load_fields) loaded_fields = std::exchange(load_fields, nullptr)();
  return loaded_fields;
}

const Field* TypeInfo::field(std::string_view field_name) const {
  const auto found = std::ranges::find(fields(), field_name, &Field::name);
  return found == fields().end() ? nullptr : &*found;
}

Type TypeTable::unknown() { return intern({.kind = Kind::kUnknown}); }

Type TypeTable::void_type() { return intern({.kind = Kind::kVoid}); }

Type TypeTable::boolean() { return intern({.kind = Kind::kBool, .size = 1}); }

Type TypeTable::integer(uint32_t bytes, bool is_signed) {
  return intern({.kind = Kind::kInteger, .size = bytes, .is_signed = is_signed});
}

Type TypeTable::flexible_integer(uint32_t bytes) {
  return intern({.kind = Kind::kInteger, .size = bytes, .is_signed = true, .is_flexible = true});
}

Type TypeTable::declared_signed(uint32_t bytes) {
  return intern({.kind = Kind::kInteger, .size = bytes, .is_signed = true, .is_declared_signed = true});
}

Type TypeTable::floating(uint32_t bytes) {
  return intern({.kind = Kind::kInteger, .size = bytes, .is_float = true});
}

Type TypeTable::unavailable() { return intern({.kind = Kind::kUnavailable}); }

Type TypeTable::pointer(Type target, Space space, bool is_reference) {
  return intern(
      {.kind = Kind::kPointer, .size = 8, .is_reference = is_reference, .space = space, .element = target});
}

Type TypeTable::in_user_space(Type pointer) {
  return this->pointer(pointer->element, Space::kUser, pointer->is_reference);
}

Type TypeTable::array(Type element, uint32_t count, bool is_text) {
  return intern({.kind = Kind::kArray,
                 .size = element->size * count,
                 .count = count,
                 .is_text = is_text,
                 .element = element});
}

Type TypeTable::string(uint32_t capacity) {
  return intern({.kind = Kind::kString, .size = round_up(std::max(capacity, 1U), 8), .count = capacity});
}

Type TypeTable::buffer(uint32_t capacity) {
  return intern({.kind = Kind::kBuffer, .size = 8 + round_up(capacity, 8), .count = capacity});
}

Type TypeTable::tuple(const std::vector<Type>& elements) {
  return product(Kind::kTuple, std::vector<std::string>(elements.size()), elements);
}

Type TypeTable::record(const std::vector<std::string>& names, const std::vector<Type>& elements) {
  return product(Kind::kRecord, names, elements);
}

Type TypeTable::stack(Kind kind, uint32_t frames, artifact::StackMode mode) {
  const uint32_t frame =
      mode == artifact::StackMode::kBuildId ? sizeof(bpf_stack_build_id) : sizeof(uint64_t);
  const uint32_t header = kind == Kind::kKernelStack ? 0 : sizeof(abi::Image);
  return intern({.kind = kind, .size = header + (frames * frame), .count = frames, .stack_mode = mode});
}

Type TypeTable::opaque(Kind kind, uint32_t capacity) {
  uint32_t size = 8;
  if (kind == Kind::kInet || kind == Kind::kUserSymbol) size = 24;
  if (kind == Kind::kTimestamp || kind == Kind::kCgroupPath || kind == Kind::kSymbolicField) size = 16;
  return intern({.kind = kind, .size = size + round_up(capacity, 8), .count = capacity});
}

Type TypeTable::define(TypeInfo info) { return &types_.emplace_back(std::move(info)); }

// Scalars have their natural alignment and all else is aligned to 8 bytes, to be copied word by word.
Type TypeTable::product(Kind kind, const std::vector<std::string>& names, const std::vector<Type>& elements) {
  TypeInfo info{.kind = kind};
  for (size_t i = 0; i < elements.size(); ++i) {
    const Type element = elements[i];
    const uint32_t alignment = element->is_scalar() ? element->size : 8;
    const uint32_t offset = round_up(info.size, alignment);
    info.loaded_fields.push_back({.name = names[i], .type = element, .offset = offset});
    info.size = offset + round_up(element->size, alignment);
  }
  info.size = round_up(info.size, 8);
  return intern(std::move(info));
}

Type TypeTable::intern(TypeInfo info) {
  std::string key;
  append_bytes(key, info.kind, info.size, info.count, info.is_signed, info.is_flexible, info.is_reference,
               info.is_declared_signed, info.is_float, info.is_text, info.space, info.stack_mode);
  if (info.element != nullptr) append_bytes(key, identity(info.element));
  for (const Field& field : info.loaded_fields) {
    append_bytes(key, identity(field.type));
    key += field.name + ',';
  }
  Type& slot = interned_[key];
  if (slot == nullptr) slot = define(std::move(info));
  return slot;
}

Type defined(Type type) {
  const Type definition = type->find_definition ? type->find_definition() : nullptr;
  return definition != nullptr ? definition : type;
}

std::string describe(Type type) {
  switch (type->kind) {
    case Kind::kUnknown:
      return "unknown";
    case Kind::kVoid:
      return "void";
    case Kind::kBool:
      return "bool";
    case Kind::kUnavailable:
      return "unavailable";
    case Kind::kInteger:
      if (type->is_float) return fmt::format("float{}", type->size * 8);
      return fmt::format("{}int{}", type->is_signed ? "" : "u", type->size * 8);
    case Kind::kEnum:
      return type->name.empty() ? "enum" : type->name;
    case Kind::kPointer:
      return describe(type->element) + " *";
    case Kind::kArray:
      return fmt::format("{}[{}]", describe(type->element), type->count);
    case Kind::kStruct:
      return type->name.empty() ? "anonymous struct" : type->name;
    case Kind::kString:
      return fmt::format("string[{}]", type->count);
    case Kind::kBuffer:
      return fmt::format("buffer[{}]", type->count);
    case Kind::kTuple:
    case Kind::kRecord:
      return describe_product(type);
    case Kind::kInet:
      return "inet";
    case Kind::kMacAddress:
      return "macaddr_t";
    case Kind::kUsername:
      return "username_t";
    case Kind::kTimestamp:
      return "timestamp";
    case Kind::kCgroupPath:
      return "cgroup_path_t";
    case Kind::kKernelSymbol:
      return "ksym_t";
    case Kind::kUserSymbol:
      return "usym_t";
    case Kind::kKernelStack:
      return "kstack_t";
    case Kind::kUserStack:
      return "ustack_t";
    case Kind::kUnwoundStack:
      return "dw_ustack_t";
    case Kind::kTraceRecord:
      return "format_t";
    case Kind::kCallTree:
      return "calltree_t";
    case Kind::kSymbolicField:
      return "symbolic_t";
  }
  std::unreachable();
}

}  // namespace sonde::types
