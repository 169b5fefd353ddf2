#include "providers/source/spelling.h"

#include <dwarf.h>

#include "host/binary/dwarf_entries.h"

namespace sonde::providers {

std::string spell_type_of(Dwarf_Die owner, int depth) {
  std::optional<Dwarf_Die> type = host::referred_entry(owner, DW_AT_type);
  if (!type || depth > host::kMaxTypeDepth) return "void";
  std::string name(host::text_attribute(*type, DW_AT_name));
  // Go and Rust name every type in full.
  const int language = host::language_of(owner);
  if (!name.empty() && (language == DW_LANG_Go || language == DW_LANG_Rust)) return name;
  const auto inner = [&] { return spell_type_of(*type, depth + 1); };
  switch (dwarf_tag(&*type)) {
    case DW_TAG_pointer_type:
      return inner() + "*";
    case DW_TAG_reference_type:
      return inner() + "&";
    case DW_TAG_rvalue_reference_type:
      return inner() + "&&";
    case DW_TAG_const_type: {
      const std::string target = inner();
      return target.ends_with('*') ? target + " const" : "const " + target;
    }
    case DW_TAG_array_type:
      return inner() + "[]";
    case DW_TAG_subroutine_type:
      return inner() + " ()";
    default: {
      const std::string spelled = host::keyword_of(*type) + name;
      return spelled.empty() ? inner() : spelled;
    }
  }
}

}  // namespace sonde::providers
