#include "types/btf_index.h"

#include <bpf/btf.h>

#include <cstring>
#include <optional>
#include <utility>

namespace sonde::types {
namespace {

using Category = BtfIndex::Category;

// Most scripts ask for a name or two, and a scan that stops at the name is cheaper than a table.
constexpr uint32_t kScansBeforeIndex = 3;

std::optional<Category> category_of(const btf_type* type) {
  if (btf_is_struct(type)) return Category::kStruct;
  if (btf_is_union(type)) return Category::kUnion;
  if (btf_is_typedef(type)) return Category::kTypedef;
  if (btf_is_func(type)) return Category::kFunction;
  if (btf_is_any_enum(type) && btf_vlen(type) > 0) return Category::kEnum;
  return std::nullopt;
}

}  // namespace

BtfIndex::BtfIndex(const btf* types)
    : btf_(types), first_id_(btf__base_btf(types) == nullptr ? 1 : btf__type_cnt(btf__base_btf(types))) {}

void BtfIndex::each(Category category, const std::function<bool(const char*, uint32_t)>& visit) const {
  const uint32_t end = btf__type_cnt(btf_);
  const auto offer = [&](uint32_t name, uint32_t id) {
    return name == 0 || visit(btf__name_by_offset(btf_, name), id);
  };
  for (uint32_t id = first_id_; id < end; ++id) {
    const btf_type* type = btf__type_by_id(btf_, id);
    const std::optional<Category> own = category_of(type);
    if (own == category && !offer(type->name_off, id)) return;
    if (own != Category::kEnum || category != Category::kEnumerator) continue;
    for (int i = 0; i < btf_vlen(type); ++i) {
      if (!offer(btf_is_enum(type) ? btf_enum(type)[i].name_off : btf_enum64(type)[i].name_off, id)) return;
    }
  }
}

uint32_t BtfIndex::find(Category category, std::string_view name) {
  Names& names = names_[std::to_underlying(category)];
  if (++names.searches <= kScansBeforeIndex) {
    uint32_t found = 0;
    each(category, [&](const char* candidate, uint32_t id) {
      if (name.starts_with(*candidate) && name == candidate) found = id;
      return found == 0;
    });
    return found;
  }
  if (names.searches == kScansBeforeIndex + 1) {
    each(category, [&](const char* candidate, uint32_t id) {
      names.ids.try_emplace(candidate, id);
      return true;
    });
  }
  const auto found = names.ids.find(name);
  return found == names.ids.end() ? 0 : found->second;
}

}  // namespace sonde::types
