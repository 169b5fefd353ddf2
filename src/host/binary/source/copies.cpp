#include "host/binary/source/copies.h"

#include <dwarf.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "host/binary/demangle.h"

namespace sonde::host {
namespace {

constexpr int kDeepestScope = 256;

// GCC may split a function after its first lines, and inline the rest back into it. That is no second call.
bool is_split_off(Dwarf_Die inlined, Dwarf_Die outer) {
  const auto agree = [&](unsigned call, unsigned declaration) {
    return number_attribute(inlined, call) == number_attribute(inlined, declaration);
  };
  return origin_of(inlined).addr == origin_of(outer).addr &&
         (!has_attribute(inlined, DW_AT_call_line) ||
          (agree(DW_AT_call_line, DW_AT_decl_line) && agree(DW_AT_call_column, DW_AT_decl_column)));
}

class Search {
 public:
  explicit Search(std::string_view pattern) : pattern_(pattern) {}

  void visit(Dwarf_Die scope, Dwarf_Die function, int depth) {
    const int tag = dwarf_tag(&scope);
    if (tag != DW_TAG_lexical_block && (depth == 0 || !is_split_off(scope, function)))
      consider(scope, depth > 0);
    if (depth > kDeepestScope) return;
    for (Dwarf_Die child : children_of(scope)) {
      const int inner = dwarf_tag(&child);
      if (inner == DW_TAG_lexical_block || inner == DW_TAG_inlined_subroutine)
        visit(child, tag == DW_TAG_lexical_block ? function : scope, depth + 1);
    }
  }

  std::vector<Copy> result() { return std::move(by_whole_name_.empty() ? by_own_name_ : by_whole_name_); }

 private:
  struct Verdict {
    std::vector<Copy>* list = nullptr;
    std::string name;
  };

  void consider(Dwarf_Die entry, bool is_inlined) {
    const Dwarf_Die origin = origin_of(entry);
    const auto [known, is_new] = verdicts_.try_emplace(origin.addr);
    if (is_new) known->second = judge(origin);
    if (known->second.list == nullptr) return;
    // A copy that has no instruction of its own may still mark where it was called.
    Dwarf_Addr marked = 0;
    const bool is_marked = is_inlined && dwarf_entrypc(&entry, &marked) == 0 && marked != 0;
    if (const std::optional<uint64_t> address = is_marked ? marked : entry_address(entry))
      known->second.list->push_back({entry, known->second.name, *address, is_inlined});
  }

  Verdict judge(Dwarf_Die function) {
    const std::string_view own = text_attribute(function, DW_AT_name);
    const std::string_view bare = own.substr(0, own.find('<'));
    const std::string_view symbol = text_attribute(function, DW_AT_linkage_name);
    // Demangling every name would take most of the time.
    if (own.empty() || (!has_wildcard(pattern_) && !pattern_.contains(bare) && pattern_ != symbol)) return {};
    std::string name = symbol.empty() ? std::string(own) : demangle(symbol, Parameters::kLeftOut);
    // GCC gives no symbol for a function that is local to its file.
    if (symbol.empty() && pattern_.contains("::") && pattern_.ends_with(bare)) {
      const std::string scope =
          enclosing_name(referred_entry(function, DW_AT_specification).value_or(function));
      if (!scope.empty() && pattern_.ends_with(scope + "::" + name)) name = pattern_;
    }
    const bool is_whole =
        wildcard_match(pattern_, name) ||
        (!symbol.empty() && (wildcard_match(pattern_, symbol) || matches_demangled(pattern_, symbol)));
    if (is_whole) return {&by_whole_name_, name};
    return wildcard_match(pattern_, bare) ? Verdict{&by_own_name_, name} : Verdict{};
  }

  std::string_view pattern_;
  std::unordered_map<const void*, Verdict> verdicts_;
  std::vector<Copy> by_whole_name_;
  std::vector<Copy> by_own_name_;
};

}  // namespace

std::vector<Copy> find_copies(std::span<const CompileUnit> units, std::string_view pattern) {
  Search search(pattern);
  const auto visit = [](Dwarf_Die* function, void* state) -> int {
    // What the linker has dropped, and what is only there to be inlined, has no code.
    if (!ranges_of(*function).empty()) static_cast<Search*>(state)->visit(*function, *function, 0);
    return DWARF_CB_OK;
  };
  for (CompileUnit unit : units) dwarf_getfuncs(&unit.entries, visit, &search, 0);
  std::vector<Copy> copies = search.result();
  std::ranges::sort(copies, {}, [](const Copy& each) {
    return std::tuple(each.address, each.is_inlined, each.entry.addr);
  });
  // Each unit describes its own copy of an inline function, of which the linker has kept one.
  const auto repeats = std::ranges::unique(copies, [](const Copy& a, const Copy& b) {
    return a.address == b.address && !a.is_inlined && !b.is_inlined;
  });
  copies.erase(repeats.begin(), repeats.end());
  return copies;
}

}  // namespace sonde::host
