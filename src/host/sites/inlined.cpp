#include "host/sites/inlined.h"

#include <algorithm>
#include <set>

#include <dwarf.h>
#include "arch/arch.h"
#include "arch/instructions.h"
#include "base/text.h"
#include "host/binary/call_frames.h"
#include "host/binary/clones.h"
#include "host/binary/code_index.h"
#include "host/binary/demangle.h"
#include "host/binary/source/go_table.h"
#include "host/sites/attach_point.h"

namespace sonde::sites {
namespace {

using Flow = arch::Instruction::Flow;
using Symbol = host::Binary::Symbol;

std::optional<arch::Instruction> decode_at(const host::Binary& binary, uint64_t address) {
  return arch::decode_instruction(binary.bytes(address, arch::kLongestInstruction), address,
                                  binary.is_32_bit);
}

// The scheduler mixes some of the caller's instructions in.
std::vector<std::pair<uint64_t, uint64_t>> stretches_of(const host::Copy& copy) {
  constexpr uint64_t kLargestGap = 32;
  auto ranges = host::ranges_of(copy.entry);
  ranges.emplace_back(copy.address, copy.address + 1);
  std::ranges::sort(ranges);
  std::vector<std::pair<uint64_t, uint64_t>> stretches;
  for (const auto& [begin, end] : ranges) {
    if (stretches.empty() || begin > stretches.back().second + kLargestGap)
      stretches.emplace_back(begin, end);
    stretches.back().second = std::max(stretches.back().second, end);
  }
  return stretches;
}

std::vector<std::string> clones_of(const host::Binary& binary, std::string_view name) {
  const std::string prefix = std::string(name) + '.';
  std::vector<std::string> clones;
  for (auto each = std::ranges::lower_bound(binary.symbols, prefix, {}, &Symbol::name);
       each != binary.symbols.end() && each->name.starts_with(prefix); ++each) {
    if (host::may_have_moved_arguments(each->name) && !host::is_part_of_function(each->name))
      clones.emplace_back(each->name);
  }
  return clones;
}

// A script that needs no debug information must not wait for much of it. So only a small program is searched
// whole, and of a larger one the function's own unit, where most copies are.
bool has_inlined_copies(const NamedBinary& file, const Symbol& symbol, const Environment& env) {
  constexpr uint64_t kSmallProgram = 256 << 10;
  constexpr uint64_t kLargeProgram = 16 << 20;
  const host::ElfFile& elf = *file.binary->file;
  if (const std::optional<host::GoTable> go = host::GoTable::of(elf)) return go->is_inlined(symbol.name);
  GElf_Shdr section{};
  const bool is_at_hand = gelf_getshdr(elf.section(".debug_info"), &section) != nullptr &&
                          (section.sh_flags & SHF_COMPRESSED) == 0 && section.sh_size < kLargeProgram;
  host::CodeIndex* const index = is_at_hand || env.reads_args ? env.host.code_index(file.path) : nullptr;
  const std::optional<Dwarf_Die> own = index != nullptr ? index->function_at(symbol.address) : std::nullopt;
  const bool is_small = is_at_hand && section.sh_size < kSmallProgram;
  if (!own || (!is_small && host::origin_of(*own).addr == own->addr)) return false;
  const std::vector<host::CompileUnit> units =
      is_small ? host::units_of(index->dwarf())
               : std::vector{index->unit_at(symbol.address).value_or(host::CompileUnit{})};
  // Not those of a namesake, such as another overload.
  const std::string_view linked = host::text_attribute(*own, DW_AT_linkage_name);
  return std::ranges::any_of(
      host::find_copies(units, linked.empty() ? host::text_attribute(*own, DW_AT_name) : linked),
      &host::Copy::is_inlined);
}

}  // namespace

Outcome<std::vector<host::Copy>> entries_of(const NamedBinary& file, const std::string& pattern,
                                            const Environment& env) {
  Dwarf* const dwarf = env.host.dwarf(file.path);
  if (dwarf == nullptr) return missing_debug_information(file, "inlined functions", env);
  std::vector<host::Copy> copies = host::find_copies(host::units_of(dwarf), pattern);
  // The rest of a function that was split is reached through its first lines, wherever those are.
  std::erase_if(copies, [&](const host::Copy& copy) {
    const Symbol* const symbol = file.binary->function_at(copy.address);
    return symbol == nullptr || (!copy.is_inlined && host::is_part_of_function(symbol->name));
  });
  if (!copies.empty()) return copies;
  const std::string why = env.host.why_no_dwarf(file.path);
  return missing(
      fmt::format("the debug information of {} has no code of a function '{}'", file.path, pattern), why);
}

std::optional<uint64_t> end_of_copy(const NamedBinary& file, const host::Copy& copy) {
  if (!file.binary->file || file.binary->is_go || host::ranges_of(copy.entry).empty()) return std::nullopt;
  const auto stretches = stretches_of(copy);
  std::set<uint64_t> seen{copy.address};
  std::set<uint64_t> exits;
  for (std::vector<uint64_t> pending{copy.address}; !pending.empty();) {
    const std::optional<arch::Instruction> instruction = decode_at(*file.binary, pending.back());
    pending.pop_back();
    if (!instruction || instruction->flow == Flow::kReturn) return std::nullopt;
    const bool is_jump = instruction->flow == Flow::kJump;
    if (is_jump && !instruction->target) return std::nullopt;
    std::vector<uint64_t> next;
    if (is_jump) next.push_back(*instruction->target);
    if (instruction->flow != Flow::kStop && (!is_jump || instruction->jump.taken_when != arch::Jump::kAlways))
      next.push_back(instruction->end());
    for (const uint64_t address : next) {
      if (address == copy.address) return std::nullopt;
      const bool is_inside = std::ranges::any_of(
          stretches, [&](const auto& each) { return address >= each.first && address < each.second; });
      if (!is_inside) exits.insert(address);
      if (is_inside && seen.insert(address).second) pending.push_back(address);
    }
  }
  if (exits.size() != 1 || file.binary->function_at(*exits.begin()) != file.binary->function_at(copy.address))
    return std::nullopt;
  // The two ends of a span are paired by their stack pointers.
  const host::CallFrames frames(file.binary->file);
  const auto first = frames.base_at(copy.address);
  const auto last = frames.base_at(*exits.begin());
  const bool has_same_frame = first && last && first->dwarf_register &&
                              first->dwarf_register == last->dwarf_register && first->offset == last->offset;
  return has_same_frame ? std::optional(*exits.begin()) : std::nullopt;
}

bool begins_with_loop(const NamedBinary& file, const host::Copy& copy) {
  for (const auto& [begin, end] : host::ranges_of(copy.entry)) {
    for (std::optional<arch::Instruction> each = decode_at(*file.binary, begin); each && each->address < end;
         each = decode_at(*file.binary, each->end())) {
      if (each->flow == Flow::kJump && each->target == copy.address) return true;
    }
  }
  return false;
}

void warn_of_loops(const NamedBinary& file, std::span<const host::Copy> copies, const Environment& env) {
  if (env.is_listing) return;
  const auto looping = std::ranges::count_if(
      copies, [&](const host::Copy& copy) { return copy.is_inlined && begins_with_loop(file, copy); });
  if (looping == 0) return;
  env.warn(
      fmt::format(
          "an inlined copy that begins with a loop fires at each of its turns, and that is so of {} in {}",
          looping, copies.size()),
      "the compiler has left no instruction that runs once for each call", "copies-repeat"_tag);
}

void warn_of_missed_copies(const NamedBinary& file, const Symbol& symbol, const Environment& env) {
  if (env.warnings == nullptr || !env.explains_absence() || !file.binary->file) return;
  const std::vector<std::string> clones = clones_of(*file.binary, symbol.name);
  const bool is_inlined = has_inlined_copies(file, symbol, env);
  if (!is_inlined && clones.empty()) return;
  const std::string name = host::demangle(symbol.name, host::Parameters::kLeftOut);
  env.warn(
      fmt::format("this misses the calls of {} that the compiler has {}", name,
                  is_inlined ? "inlined" : "sent to " + comma_separated(clones, 2)),
      fmt::format("uprobe:{}:inline:{} has them all", quoted_if_need_be(file.path), quoted_if_need_be(name)),
      "copies-missed"_tag);
}

std::unexpected<Problem> missing_debug_information(const NamedBinary& file, std::string_view what,
                                                   const Environment& env) {
  if (const std::string why = env.host.why_no_dwarf(file.path); !why.empty()) return missing(why);
  return missing(fmt::format("{} has no debug information to find {} in", file.path, what),
                 "build it with -g, install its debug package, or pass --debuginfo DIRECTORY");
}

}  // namespace sonde::sites
