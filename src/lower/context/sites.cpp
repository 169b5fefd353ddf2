#include "lower/context/sites.h"

#include <linux/bpf.h>

#include <algorithm>

#include "arch/arch.h"
#include "artifact/abi.h"
#include "lower/context/moves.h"
#include "lower/context/span.h"
#include "lower/context/task.h"
#include "lower/values/fields.h"
#include "lower/values/memory.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

// A bundle's wildcard may match longer names on the target.
constexpr uint32_t kPortableNameSize = 128;

// A site's row is its address, its name, its symbol and the places of its fields.
constexpr uint32_t kNameOffset = sizeof(uint64_t);

bool has_one_site(const Emitter& e) {
  const bool may_gain_sites =
      e.is_portable() && (e.first_site().from_wildcard || e.program().name.contains('$'));
  return e.program().sites.size() == 1 && !(may_gain_sites && e.hook().has_cookie);
}

uint32_t text_size(const Emitter& e, uint32_t longest) {
  return std::max((longest + 8) & ~7U, e.is_portable() ? kPortableNameSize : 0);
}

artifact::SiteRow& site_row(Emitter& e) {
  artifact::SiteRow& row = e.unit.artifact.site_row;
  if (row.size == 0) {
    row.name_size = text_size(e, e.unit.settings.longest_site_name);
    row.symbol_size = text_size(e, e.unit.settings.longest_site_symbol);
    row.size = kNameOffset + row.name_size + row.symbol_size;
  }
  return row;
}

Address copy_from_row(Emitter& e, Address to, uint32_t offset, uint32_t size) {
  artifact::SiteRow& row = site_row(e);
  row.size = std::max(row.size, offset + size);
  const uint32_t map =
      e.unit.bpf_map({.name = abi::kSites, .type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .max_entries = 1});
  e.unit.module.maps[map].value_size = row.size;
  const mir::Builder::Scope scope(e);
  const Address key = e.word_slot("site", site_index(e));
  const Word found = e.helper(BPF_FUNC_map_lookup_elem, {e.map(map), e.pointer_to(key)});
  e.when(
      found, [&] { copy_bytes(e, to, Emitter::at(found, offset), size); }, [&] { zero_bytes(e, to, size); });
  return to;
}

Value site_text(Emitter& e, const auto& member, uint32_t offset, uint32_t row_size) {
  size_t longest = e.is_portable() ? row_size - 1 : 0;
  for (const uint32_t site : e.program().sites)
    longest = std::max(longest, std::invoke(member, e.unit.artifact.sites[site]).size());
  const Type type = e.types.string(static_cast<uint32_t>(longest + 1));
  return memory_value(type, copy_from_row(e, make_slot(e, "name", type), offset, type->size));
}

}  // namespace

Word site_index(Emitter& e) {
  if (has_one_site(e)) return e.program().sites[0];
  if (e.site_slot()) return e.load(*e.site_slot());
  return may_run_moved(e) ? e.extend(attach_cookie(e), 4, false) : attach_cookie(e);
}

Word site_number(Emitter& e) {
  e.program().bound_to_sites = true;
  return e.subtract(site_index(e), e.program().sites[0]);
}

Value site_name(Emitter& e) {
  if (has_one_site(e)) {
    e.program().bound_to_sites |= e.first_site().from_wildcard;
    return e.literal(e.first_site().name);
  }
  return site_text(e, &artifact::Site::name, kNameOffset, site_row(e).name_size);
}

Value site_symbol(Emitter& e) {
  if (has_one_site(e)) {
    e.program().bound_to_sites |= e.first_site().from_wildcard;
    return e.literal(e.first_site().function_name());
  }
  return site_text(e, &artifact::Site::function_name, kNameOffset + site_row(e).name_size,
                   site_row(e).symbol_size);
}

Word site_address(Emitter& e) {
  if (has_one_site(e)) return e.first_site().address;
  return e.load(copy_from_row(e, e.slot("address", 8), 0, 8));
}

Address site_field(Emitter& e, const artifact::Constant& field) {
  artifact::SiteRow& row = site_row(e);
  uint32_t offset = kNameOffset + row.name_size + row.symbol_size;
  bool is_new = true;
  for (artifact::SiteRow::Field& other : row.fields) {
    if (other.program != e.program_index()) continue;
    artifact::Constant& known = other.constant;
    if (known.member == field.member && known.shape == field.shape && known.number == field.number &&
        known.assumed == field.assumed) {
      known.required |= field.required;
      is_new = false;
      break;
    }
    offset += sizeof(abi::FieldPlace);
  }
  if (is_new) {
    row.fields.push_back({.program = e.program_index(), .constant = field});
    row.fields.back().constant.offset = offset;
  }
  return copy_from_row(e, e.slot("place", sizeof(abi::FieldPlace)), offset, sizeof(abi::FieldPlace));
}

Word load_bias(Emitter& e, const host::UserSymbol& symbol) {
  if (!symbol.is_relocated) return 0;
  if (e.has_hook(artifact::Hook::kUprobe)) {
    return e.subtract(register_at_site(e, arch::kInstructionPointer), site_address(e));
  }
  // A return may be anywhere in the function, or in another that it has jumped to.
  if (SpanPair* const pair = e.pair(); pair != nullptr && !symbol.in_executable) {
    const Word entered = register_at_site(pair->entry(), arch::kInstructionPointer);
    return e.subtract(pair->save(pair->entry().unsigned_value(entered)).word, site_address(e));
  }
  if (!symbol.in_executable)
    return e.subtract(e.helper(BPF_FUNC_get_func_ip, {e.context_pointer()}), site_address(e));
  const Word memory = e.scalar(load_task_field(e, "mm"));
  const Word start = e.add(memory, kernel_offset(e, "struct mm_struct", "start_code"));
  return e.subtract(read_word(e, start, Space::kKernel), symbol.code_start);
}

}  // namespace sonde::lower
