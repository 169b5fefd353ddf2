#include "host/kernel/btf.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <new>

#include "base/fd.h"
#include "base/text.h"

namespace sonde::host {
namespace {

constexpr int kMaxNesting = 32;

uint32_t first_own_id(const btf* types) {
  const btf* base = btf__base_btf(types);
  return base == nullptr ? 1 : btf__type_cnt(base);
}

std::string_view name_at(const btf* types, uint32_t offset) {
  const char* name = btf__name_by_offset(types, offset);
  return name == nullptr ? "" : name;
}

// New kernels let their BTF be mapped, which spares a copy and some 1,500 reads of a page each.
btf* parse_mapped(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return nullptr;
  void* bytes = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (bytes == MAP_FAILED) return nullptr;
  btf* types = btf__new(bytes, status.st_size);
  munmap(bytes, status.st_size);
  return types;
}

// Past typedefs and qualifiers; null for void and for a type that is only declared.
const btf_type* resolve(const btf* types, uint32_t id) {
  const int resolved = btf__resolve_type(types, id);
  return resolved <= 0 ? nullptr : btf__type_by_id(types, resolved);
}

struct Member {
  uint32_t type = 0;
  uint64_t bit_offset = 0;
  uint32_t bit_count = 0;
};

std::optional<Member> find_member(const btf* types, uint32_t id, std::string_view name, int depth) {
  const btf_type* type = resolve(types, id);
  if (type == nullptr || !btf_is_composite(type) || depth > kMaxNesting) return std::nullopt;
  for (uint32_t i = 0; i < btf_vlen(type); ++i) {
    const btf_member& member = btf_members(type)[i];
    const std::string_view member_name = name_at(types, member.name_off);
    const uint32_t offset = btf_member_bit_offset(type, i);
    if (member_name == name) return Member{member.type, offset, btf_member_bitfield_size(type, i)};
    if (!member_name.empty()) continue;
    if (std::optional<Member> inner = find_member(types, member.type, name, depth + 1)) {
      inner->bit_offset += offset;
      return inner;
    }
  }
  return std::nullopt;
}

bool is_text(const btf* types, const btf_type* type) {
  if (!btf_is_array(type)) return false;
  const btf_type* element = resolve(types, btf_array(type)->type);
  if (element == nullptr || !btf_is_int(element)) return false;
  const std::string_view name = name_at(types, element->name_off);
  return name == "char" || name == "signed char";
}

KernelField describe(const btf* types, const Member& member) {
  KernelField field{
      .kind = KernelField::Kind::kAggregate, .bit_offset = member.bit_offset, .bit_count = member.bit_count};
  const btf_type* type = resolve(types, member.type);
  if (type == nullptr) return field;
  field.size = static_cast<uint32_t>(std::max<int64_t>(btf__resolve_size(types, member.type), 0));
  if (btf_is_int(type)) {
    field.kind = KernelField::Kind::kInteger;
    field.is_signed = (btf_int_encoding(type) & BTF_INT_SIGNED) != 0;
    if (btf_int_bits(type) != type->size * 8) {  // the older way to encode a bitfield
      field.bit_offset += btf_int_offset(type);
      field.bit_count = btf_int_bits(type);
    }
  } else if (btf_is_any_enum(type)) {
    field.kind = KernelField::Kind::kInteger;
    field.is_signed = btf_kflag(type);
  } else if (btf_is_ptr(type)) {
    field.kind = KernelField::Kind::kPointer;
  } else if (is_text(types, type)) {
    field.kind = KernelField::Kind::kText;
  }
  return field;
}

}  // namespace

void BtfDeleter::operator()(btf* types) const { btf__free(types); }

Result<OwnedBtf> read_btf(const std::string& path, btf* base) {
  const libbpf_print_fn_t printer = libbpf_set_print(nullptr);
  OwnedBtf types(base == nullptr ? parse_mapped(path) : nullptr);
  if (!types) types.reset(btf__parse_split(path.c_str(), base));
  // As an error, it would be taken for a kernel without BTF.
  if (!types && errno == ENOMEM) throw std::bad_alloc();
  libbpf_set_print(printer);
  if (types) return types;
  if (access(path.c_str(), R_OK) != 0) return system_failure(errno, "cannot read BTF from {}", path);
  return failure("{} holds no BTF that this version of libbpf understands", path);
}

uint32_t find_btf_type(const btf* types, std::string_view name, uint32_t kind) {
  if (name.empty()) return 0;
  for (uint32_t id = first_own_id(types), end = btf__type_cnt(types); id < end; ++id) {
    const btf_type* type = btf__type_by_id(types, id);
    if (btf_kind(type) != kind) continue;
    const char* candidate = btf__name_by_offset(types, type->name_off);
    if (candidate != nullptr && candidate[0] == name[0] && candidate == name) return id;
  }
  return 0;
}

void for_each_btf_type(const btf* types, uint32_t kind,
                       const std::function<void(uint32_t id, std::string_view name)>& visit) {
  for (uint32_t id = first_own_id(types), end = btf__type_cnt(types); id < end; ++id) {
    const btf_type* type = btf__type_by_id(types, id);
    if (btf_kind(type) == kind) visit(id, name_at(types, type->name_off));
  }
}

uint32_t find_c_type(const btf* types, std::string_view name) {
  const std::string_view tag = name.substr(name.find(' ') + 1);
  if (name.starts_with("struct ")) return find_btf_type(types, tag, BTF_KIND_STRUCT);
  if (name.starts_with("union ")) return find_btf_type(types, tag, BTF_KIND_UNION);
  if (name.starts_with("enum ")) {
    const uint32_t id = find_btf_type(types, tag, BTF_KIND_ENUM);
    return id != 0 ? id : find_btf_type(types, tag, BTF_KIND_ENUM64);
  }
  const uint32_t id = find_btf_type(types, name, BTF_KIND_TYPEDEF);
  return id != 0 ? id : find_btf_type(types, name, BTF_KIND_INT);
}

std::optional<KernelField> find_btf_field(const btf* types, uint32_t id, std::string_view path) {
  Member place{.type = id};
  for (const std::string_view name : split(path, '.')) {
    const std::optional<Member> member = find_member(types, place.type, name, 0);
    if (!member) return std::nullopt;
    place = {member->type, place.bit_offset + member->bit_offset, member->bit_count};
  }
  return describe(types, place);
}

std::optional<int64_t> find_btf_enumerator(const btf* types, std::string_view name) {
  for (uint32_t id = first_own_id(types), end = btf__type_cnt(types); id < end; ++id) {
    const btf_type* type = btf__type_by_id(types, id);
    if (!btf_is_any_enum(type)) continue;
    for (uint32_t i = 0; i < btf_vlen(type); ++i) {
      if (btf_is_enum64(type)) {
        const struct btf_enum64* entry = btf_enum64(type) + i;
        if (name_at(types, entry->name_off) == name) return static_cast<int64_t>(btf_enum64_value(entry));
      } else if (const struct btf_enum& entry = btf_enum(type)[i]; name_at(types, entry.name_off) == name) {
        return btf_kflag(type) ? int64_t{entry.val} : int64_t{static_cast<uint32_t>(entry.val)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace sonde::host
