#include "types/btf_importer.h"

#include <bpf/btf.h>

#include <array>
#include <span>
#include <utility>

#include "types/c_names.h"

namespace sonde::types {
namespace {

using Category = BtfIndex::Category;

// The empty keyword comes last, because it matches every name.
constexpr std::array<std::pair<std::string_view, Category>, 4> kKeywords = {{{"struct ", Category::kStruct},
                                                                             {"union ", Category::kUnion},
                                                                             {"enum ", Category::kEnum},
                                                                             {"", Category::kTypedef}}};

// A damaged file may have a cycle of typedefs or qualifiers, so only this many are followed.
constexpr int kMostQualifiers = 64;

}  // namespace

Type BtfImporter::find_type(std::string_view name) {
  for (const auto& [keyword, category] : kKeywords) {
    if (!name.starts_with(keyword)) continue;
    const uint32_t id = index_.find(category, name.substr(keyword.size()));
    return id == 0 ? nullptr : import(id);
  }
  return nullptr;
}

std::optional<Enumerator> BtfImporter::find_enumerator(std::string_view name) {
  const uint32_t id = index_.find(Category::kEnumerator, name);
  return id == 0 ? std::nullopt : enumerator_of(import(id), name);
}

void BtfImporter::list_types(std::vector<std::string>& names) {
  for (const auto& kind : kKeywords) {
    index_.each(kind.second, [&](const char* name, uint32_t) {
      names.emplace_back(kind.first).append(name);
      return true;
    });
  }
}

void BtfImporter::list_constants(std::vector<std::string>& names) {
  index_.each(Category::kEnumerator, [&](const char* name, uint32_t) {
    names.emplace_back(name);
    return true;
  });
}

std::optional<Function> BtfImporter::function(std::string_view name) {
  const uint32_t id = index_.find(Category::kFunction, name);
  if (id == 0) return std::nullopt;
  return prototype(unqualified(btf__type_by_id(btf_, id)->type));
}

std::optional<Function> BtfImporter::raw_tracepoint(std::string_view name) {
  const uint32_t id = index_.find(Category::kTypedef, "btf_trace_" + std::string(name));
  std::optional<Function> event;
  if (id != 0) event = prototype(unqualified(unqualified(id)->type));
  // The typedef does not name its parameters, and a few events have no typedef. The functions that the
  // tracepoint's macro defines do name them.
  for (const char* prefix : {"__probestub_", "__traceiter_", "__bpf_trace_"}) {
    std::optional<Function> named = function(prefix + std::string(name));
    if (!named || (event && named->parameters.size() != event->parameters.size())) continue;
    event = std::move(named);
    break;
  }
  // The first parameter is the tracer's own data.
  if (event && !event->parameters.empty()) event->parameters.erase(event->parameters.begin());
  return event;
}

Function BtfImporter::prototype(const btf_type* type) {
  if (!btf_is_func_proto(type)) return {.result = table_.void_type()};
  Function function{.result = import(type->type)};
  for (const btf_param& parameter : std::span(btf_params(type), btf_vlen(type))) {
    if (parameter.type == 0) break;  // the dots of a variadic function
    function.parameters.push_back(
        {.name = std::string(text(parameter.name_off)), .type = import(parameter.type)});
  }
  return function;
}

Type BtfImporter::import(uint32_t id, std::string_view alias) {
  if (id < index_.first_id()) return base_ == nullptr ? table_.void_type() : base_->import(id, alias);
  // Valid types form cycles only through members, which are read later. The entry is void until it is
  // filled in, so that a cycle in a damaged file ends too.
  const auto [known, is_new] = imported_.try_emplace(id, table_.void_type());
  const btf_type* type = btf__type_by_id(btf_, id);
  if (!is_new || type == nullptr) return known->second;
  const Type converted = convert(type, alias);
  return imported_[id] = converted;
}

Type BtfImporter::convert(const btf_type* type, std::string_view alias) {
  if (btf_is_mod(type)) return import(type->type, alias);
  switch (btf_kind(type)) {
    case BTF_KIND_INT:
      if ((btf_int_encoding(type) & BTF_INT_BOOL) != 0) return table_.boolean();
      return c_number(table_, type->size, (btf_int_encoding(type) & BTF_INT_SIGNED) != 0);
    case BTF_KIND_FLOAT:
      return c_number(table_, type->size, false);
    case BTF_KIND_PTR:
      return pointer(type);
    case BTF_KIND_ARRAY:
      return array(type);
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
      return enumeration(type, alias);
    case BTF_KIND_FWD:
      return declared(type);
    case BTF_KIND_TYPEDEF:
      return import(type->type, text(type->name_off));
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
      return table_.define({.kind = Kind::kStruct,
                            .size = type->size,
                            .origin = Origin::kKernel,
                            .name = name_of(type, btf_is_union(type) ? "union " : "struct ", alias),
                            .load_fields = [this, type] { return members(type); }});
    default:
      return table_.void_type();
  }
}

Type BtfImporter::pointer(const btf_type* type) {
  Space space = Space::kUnknown;
  const btf_type* link = btf__type_by_id(btf_, type->type);
  for (int i = 0; link != nullptr && btf_is_mod(link) && i < kMostQualifiers; ++i) {
    if (btf_is_type_tag(link) && text(link->name_off) == "user") space = Space::kUser;
    link = btf__type_by_id(btf_, link->type);
  }
  return table_.pointer(import(type->type), space);
}

Type BtfImporter::array(const btf_type* type) {
  const struct btf_array* shape = btf_array(type);
  const std::string_view element = text(unqualified(shape->type)->name_off);
  return table_.array(import(shape->type), shape->nelems, element == "char" || element == "signed char");
}

Type BtfImporter::enumeration(const btf_type* type, std::string_view alias) {
  TypeInfo info{.kind = Kind::kEnum,
                .size = type->size,
                .is_signed = btf_kflag(type),
                .origin = Origin::kKernel,
                .name = name_of(type, "enum ", alias)};
  if (btf_vlen(type) == 0) {
    if (const Type defined = find_type(info.name); defined != nullptr && defined->is(Kind::kEnum))
      return defined;
    info.size = sizeof(int);
  }
  for (int i = 0; i < btf_vlen(type); ++i) {
    if (btf_is_enum(type)) {
      const struct btf_enum& entry = btf_enum(type)[i];
      const int64_t value = info.is_signed ? int64_t{entry.val} : int64_t{static_cast<uint32_t>(entry.val)};
      info.enumerators.push_back({.name = std::string(text(entry.name_off)), .value = value});
    } else {
      const struct btf_enum64& entry = btf_enum64(type)[i];
      info.enumerators.push_back({.name = std::string(text(entry.name_off)),
                                  .value = static_cast<int64_t>(btf_enum64_value(&entry))});
    }
  }
  return table_.define(std::move(info));
}

Type BtfImporter::declared(const btf_type* type) {
  const std::string name = name_of(type, btf_kflag(type) ? "union " : "struct ", "");
  for (BtfImporter* importer = this; importer != nullptr; importer = importer->base_) {
    if (const Type defined = importer->find_type(name)) return defined;
  }
  return table_.define(
      {.kind = Kind::kStruct, .origin = Origin::kKernel, .name = name, .is_complete = false});
}

std::vector<Field> BtfImporter::members(const btf_type* type) {
  std::vector<Field> fields;
  for (uint32_t i = 0; i < btf_vlen(type); ++i) {
    const btf_member& member = btf_members(type)[i];
    uint64_t position = btf_member_bit_offset(type, i);
    uint32_t bit_count = btf_member_bitfield_size(type, i);
    // The older encoding keeps the width of a bitfield in its integer type.
    if (const btf_type* base = unqualified(member.type);
        btf_is_int(base) && btf_int_bits(base) != base->size * 8) {
      position += btf_int_offset(base);
      bit_count = bit_count != 0 ? bit_count : btf_int_bits(base);
    }
    add_member(fields, text(member.name_off), import(member.type), position, bit_count);
  }
  return fields;
}

const btf_type* BtfImporter::unqualified(uint32_t id) const {
  for (int i = 0; i < kMostQualifiers; ++i) {
    const btf_type* type = btf__type_by_id(btf_, id);
    if (type == nullptr) break;
    if (!btf_is_mod(type) && !btf_is_typedef(type)) return type;
    id = type->type;
  }
  return btf__type_by_id(btf_, 0);
}

std::string_view BtfImporter::text(uint32_t offset) const {
  const char* found = btf__name_by_offset(btf_, offset);
  return found == nullptr ? "" : found;
}

std::string BtfImporter::name_of(const btf_type* type, std::string_view keyword,
                                 std::string_view alias) const {
  const std::string_view tag = text(type->name_off);
  return tag.empty() ? std::string(alias) : std::string(keyword).append(tag);
}

}  // namespace sonde::types
