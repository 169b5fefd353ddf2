#include "host/sites/moves/side_entries.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>

#include "arch/prologue.h"
#include "base/bytes.h"
#include "host/sites/returns/code.h"

namespace sonde::sites {
namespace {

using Base = host::CallFrames::Base;

// Code gets to an address in two ways. Either the binary names it: in a symbol, a pointer, a jump or an
// instruction that takes it. Or it is computed from a table of distances, as for a switch or an exception,
// and then it is in the same function and has the same stack frame.
class SideEntries {
 public:
  SideEntries(const NamedBinary& file, std::span<const Stretch> stretches, const Environment& env)
      : code_(file, env),
        first_(std::ranges::min(stretches, {}, &Stretch::first).first),
        marks_(std::ranges::max(stretches, {}, &Stretch::last).last + 1 - first_) {
    for (const Stretch& stretch : stretches)
      std::fill_n(&marks_[stretch.first + 1 - first_], stretch.last - stretch.first, 1);
    for (const host::Binary::Symbol& symbol : binary().symbols) {
      note(symbol.address);
      if (symbol.kind != host::Binary::Symbol::Kind::kData && !symbol.name.contains(".cold"))
        functions_.push_back(symbol.address);
    }
    std::ranges::sort(functions_);
    for (const host::Binary::Segment& segment : binary().segments) search(segment);
  }

  bool has_any(const Stretch& stretch) {
    const auto named = named_.upper_bound(stretch.first);
    if (named != named_.end() && *named <= stretch.last) return true;
    const std::optional<host::CallFrames::Range> range = code_.range_at(stretch.first);
    return !range || stretch.last >= range->end || may_be_computed(stretch, range->begin);
  }

 private:
  [[nodiscard]] const host::Binary& binary() const { return code_.binary(); }

  void note(uint64_t address) {
    if (address - first_ < marks_.size() && marks_[address - first_] != 0) named_.insert(address);
  }

  void search(const host::Binary::Segment& segment) {
    const std::string_view bytes = binary().bytes(segment.address, segment.file_size);
    // The pointers of a relocated binary are aligned, at least in its relocations.
    const size_t step = binary().is_relocated || segment.is_code ? sizeof(uint64_t) : 1;
    for (size_t at = (0 - segment.address) % step; at < bytes.size(); at += step)
      note(read_as<uint64_t>(bytes, at));
    if (!segment.is_code) return;
    for (const arch::PossibleReference& reference :
         arch::possible_references(bytes, segment.address, first_, marks_, binary().is_relocated)) {
      if (!reference.is_short || may_be_jump(reference)) named_.insert(reference.target);
    }
  }

  // False if those bytes prove to be part of another instruction.
  bool may_be_jump(const arch::PossibleReference& reference) {
    const std::optional<host::CallFrames::Range> range = code_.range_at(reference.opcode);
    if (!range) return true;
    const Piece& piece = code_.piece_at(range->begin, true);
    const auto after = std::ranges::upper_bound(piece.starts, reference.opcode);
    if (!piece.problem.empty() || after == piece.starts.begin()) return true;
    const std::optional<arch::Instruction> instruction = code_.decode(*std::prev(after));
    return !instruction || instruction->target == reference.target;
  }

  bool may_be_computed(const Stretch& stretch, uint64_t function) {
    const auto may_lead_there = [&](const arch::Instruction& from) {
      return may_share_frame(from.address, stretch);
    };
    std::vector<uint64_t> pending{function};
    std::set<const Piece*> seen;
    while (!pending.empty()) {
      const Piece& piece = code_.piece_at(pending.back(), true);
      pending.pop_back();
      if (!seen.insert(&piece).second) continue;
      if (!piece.problem.empty()) return true;
      // A jump through memory goes to a pointer, and all of those have been looked at.
      for (const arch::Instruction& jump : piece.computed_jumps) {
        if (!jump.jump.is_through_memory && may_lead_there(jump)) return true;
      }
      if (piece.range.has_handlers &&
          std::ranges::any_of(piece.calls, may_lead_there, &Transfer::instruction))
        return true;
      // What it jumps to may be its cold part, unless that has the name of a function.
      for (const Transfer& jump : piece.jumps) {
        if (!jump.name.empty()) continue;
        std::ranges::copy_if(jump.addresses, std::back_inserter(pending), [&](uint64_t target) {
          return !std::ranges::binary_search(functions_, target);
        });
      }
    }
    return false;
  }

  bool may_share_frame(uint64_t address, const Stretch& stretch) {
    const std::optional<Base> own = code_.frame_at(address);
    const std::optional<Base> first = code_.frame_at(stretch.first);
    const std::optional<Base> last = code_.frame_at(stretch.last);
    if (!own || !first || !last || !own->dwarf_register || !first->dwarf_register ||
        first->dwarf_register != last->dwarf_register)
      return true;
    return own->dwarf_register == first->dwarf_register && own->offset >= first->offset &&
           own->offset <= last->offset;
  }

  Code code_;
  uint64_t first_;
  std::vector<uint8_t> marks_;  // from `first_` on: whether a stretch would be entered there
  std::set<uint64_t> named_;    // the marked addresses that the binary names
  std::vector<uint64_t> functions_;
};

}  // namespace

std::vector<bool> may_be_entered_from_the_side(const NamedBinary& file, std::span<const Stretch> stretches,
                                               const Environment& env) {
  std::vector<bool> entered;
  if (stretches.empty()) return entered;
  SideEntries entries(file, stretches, env);
  for (const Stretch& stretch : stretches) entered.push_back(entries.has_any(stretch));
  return entered;
}

}  // namespace sonde::sites
