#include "host/sites/returns/code.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "host/sites/user_functions.h"

namespace sonde::sites {

using arch::Instruction;
using Flow = Instruction::Flow;

namespace {

uint64_t end_of_segment(const host::Binary& binary, uint64_t address) {
  for (const host::Binary::Segment& segment : binary.segments) {
    if (segment.is_code && address - segment.address < segment.file_size)
      return segment.address + segment.file_size;
  }
  return address;
}

}  // namespace

// Decodes a range by following its jumps, so that data between instructions is never taken for code. Only
// where a jump table or an exception may lead anywhere does it decode the gaps too.
class Code::Walk {
 public:
  Walk(Code& code, const Range& range)
      : code_(code), piece_{.range = range}, bytes_(range.end - range.begin, Byte::kUnseen) {}

  Piece run(uint64_t entry, bool has_hidden_entries) && {
    follow(entry);
    piece_.is_whole =
        has_hidden_entries || piece_.has_computed_jump() || piece_.range.has_handlers || code_.binary().is_go;
    if (piece_.is_whole) fill_gaps();
    std::ranges::sort(piece_.starts);
    return std::move(piece_);
  }

 private:
  enum class Byte : uint8_t { kUnseen, kStart, kInside };

  [[nodiscard]] bool contains(uint64_t address) const { return address - piece_.range.begin < bytes_.size(); }
  Byte& byte(uint64_t address) { return bytes_[address - piece_.range.begin]; }

  void fill_gaps() {
    const std::vector<Byte> reached = bytes_;
    const size_t exits = piece_.returns.size() + piece_.jumps.size();
    for (uint64_t at = piece_.range.begin; at < piece_.range.end && piece_.problem.empty(); ++at) {
      if (byte(at) == Byte::kUnseen) follow(at);
    }
    const auto is_in_gap = [&](uint64_t at) { return reached[at - piece_.range.begin] == Byte::kUnseen; };
    if (piece_.returns.size() + piece_.jumps.size() != exits && std::ranges::any_of(references_, is_in_gap))
      piece_.problem = "its code cannot be told from the data that it holds";
  }

  void follow(uint64_t entry) {
    pending_.push_back(entry);
    while (!pending_.empty() && piece_.problem.empty()) {
      const uint64_t start = pending_.back();
      pending_.pop_back();
      follow_line(start);
    }
  }

  void follow_line(uint64_t at) {
    Instruction previous;
    // The compiler puts nothing useful after a call that does not return, or in a gap.
    bool may_go_on = false;
    for (; contains(at); at = previous.end()) {
      if (byte(at) == Byte::kStart) return;
      const std::optional<Instruction> instruction = code_.decode(at);
      if (!instruction || instruction->end() > piece_.range.end) {
        piece_.problem = fmt::format("the instruction at {:#x} cannot be decoded with libcapstone", at);
        return;
      }
      if (!claim(*instruction)) {
        piece_.problem = fmt::format("its instructions overlap at {:#x}", at);
        return;
      }
      if (!note(*instruction, previous)) return;
      if (instruction->flow != Flow::kPadding) may_go_on = instruction->flow != Flow::kCall;
      previous = *instruction;
    }
    if (may_go_on) leave({.instruction = previous, .addresses = {at}, .is_fall_through = true});
  }

  // The C library jumps over lock prefixes. No other instructions may share bytes.
  bool claim(const Instruction& instruction) {
    const uint64_t at = instruction.address;
    const auto is_prefixed = [&](uint64_t start, uint64_t rest) {
      const std::optional<Instruction> whole = code_.decode(start);
      const std::optional<Instruction> bare = code_.decode(rest);
      return whole && bare && whole->end() == bare->end() && whole->flow == Flow::kNext &&
             bare->flow == Flow::kNext;
    };
    if (byte(at) == Byte::kInside) {
      if (byte(at - 1) != Byte::kStart || !is_prefixed(at - 1, at)) return false;
    } else if (instruction.size > 1 && byte(at + 1) == Byte::kStart) {
      if (!is_prefixed(at, at + 1)) return false;
    } else {
      for (uint64_t inner = at + 1; inner < instruction.end(); ++inner) {
        if (std::exchange(byte(inner), Byte::kInside) != Byte::kUnseen) return false;
      }
    }
    byte(at) = Byte::kStart;
    piece_.starts.push_back(at);
    return true;
  }

  // False if the next instruction does not run after this one.
  bool note(const Instruction& instruction, const Instruction& previous) {
    if (instruction.reference && contains(*instruction.reference))
      references_.push_back(*instruction.reference);
    if (instruction.stack != Instruction::Stack::kOther) piece_.stack_uses.push_back(instruction);
    const bool is_inner =
        instruction.target && contains(*instruction.target) && *instruction.target != piece_.range.begin;
    if (is_inner) pending_.push_back(*instruction.target);
    switch (instruction.flow) {
      case Flow::kReturn:
        piece_.returns.push_back(instruction.address);
        return false;
      case Flow::kStop:
        return false;
      case Flow::kSystemCall:
        piece_.enters_kernel = true;
        return true;
      case Flow::kCall:
        // A call into the function itself is a trick, such as a retpoline, that could lead anywhere.
        piece_.calls.push_back(is_inner ? Transfer{.instruction = instruction} : code_.resolve(instruction));
        return true;
      case Flow::kJump:
        if (!is_inner) note_jump(instruction, previous);
        return instruction.jump.taken_when != arch::Jump::kAlways;
      default:
        return true;
    }
  }

  void note_jump(const Instruction& jump, const Instruction& previous) {
    Transfer transfer = code_.resolve(jump);
    if (!jump.target && transfer.addresses.empty() && transfer.name.empty()) {
      piece_.computed_jumps.push_back(jump);
      if (is_within_function(jump, previous)) return;
    }
    leave(std::move(transfer));
  }

  bool is_within_function(const Instruction& jump, const Instruction& previous) {
    const host::Binary& binary = code_.binary();
    if (arch::is_switch_jump(binary.bytes(previous.address, previous.size),
                             binary.bytes(jump.address, jump.size)))
      return true;
    if (jump.jump.scale == code_.word_size()) {
      if (binary.is_go) return true;
      const auto first = read_as<uint64_t>(binary.bytes(jump.jump.displacement, code_.word_size()));
      if (jump.jump.base == arch::Jump::kNoRegister && contains(first) && first != piece_.range.begin)
        return true;
    }
    // A tail call gives up its frame first.
    return !code_.is_frameless_at(jump.address).value_or(true);
  }

  // Code that cannot be reached is often just a jump to the padding after its function.
  void leave(Transfer transfer) {
    if (transfer.name.empty() && transfer.addresses.size() == 1) {
      uint64_t& target = transfer.addresses.front();
      while (!code_.range_at(target)) {
        const std::optional<Instruction> next = code_.decode(target);
        if (next && next->flow == Flow::kStop) return;
        if (!next || next->flow != Flow::kPadding) break;
        target = next->end();
      }
    }
    piece_.jumps.push_back(std::move(transfer));
  }

  Code& code_;
  Piece piece_;
  std::vector<Byte> bytes_;
  std::vector<uint64_t> pending_;
  std::vector<uint64_t> references_;
};

Code::Code(NamedBinary file, const Environment& env) : file_(std::move(file)), env_(env) {
  if (!binary().file) return;
  linkage_ = host::read_linkage(*binary().file);
  frames_.emplace(binary().file);
}

const Piece& Code::piece_at(uint64_t address, bool has_hidden_entries) {
  const std::optional<Range> range = range_at(address);
  if (!range) return undescribed_;
  std::deque<Piece>& known = pieces_[range->begin];
  for (const Piece& piece : known) {
    if ((piece.is_whole || !has_hidden_entries) && std::ranges::binary_search(piece.starts, address))
      return piece;
  }
  return known.emplace_back(Walk(*this, *range).run(address, has_hidden_entries));
}

std::vector<const Piece*> Code::pieces_sharing_frame(uint64_t function) {
  std::vector<const Piece*> pieces{&piece_at(function)};
  std::set<const Piece*> seen{pieces.front()};
  for (size_t i = 0; i < pieces.size(); ++i) {
    for (const Transfer& jump : pieces[i]->jumps) {
      for (const uint64_t address : jump.addresses) {
        if (const Piece& next = piece_at(address); seen.insert(&next).second) pieces.push_back(&next);
      }
    }
  }
  return pieces;
}

std::vector<uint64_t> Code::places_after_calls(uint64_t function) {
  // Each is an attachment, and takes the decoding of its function.
  constexpr size_t kMostCalls = 256;
  const uint64_t text = binary().text_begin;
  std::vector<uint64_t> calls =
      arch::possible_calls(binary().bytes(text, binary().text_end - text), text, function);
  calls.resize(std::min(calls.size(), kMostCalls));
  std::vector<uint64_t> places;
  for (const uint64_t address : calls) {
    const std::optional<Range> range = range_at(address);
    if (!range) continue;
    const Piece& caller = piece_at(range->begin);
    const auto call = std::ranges::find(caller.calls, address,
                                        [](const Transfer& each) { return each.instruction.address; });
    // A longjmp may come to the same place with the same stack, and would look like a return.
    if (!caller.problem.empty() || call == caller.calls.end() || calls_setjmp(caller)) continue;
    const uint64_t next = call->instruction.end();
    if (next < range->end &&
        arch::takes_any_probe(binary().bytes(next, arch::kLongestInstruction), binary().is_32_bit))
      places.push_back(next);
  }
  return places;
}

bool Code::calls_setjmp(const Piece& piece) const {
  for (const std::string_view name : {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext"}) {
    const std::vector<uint64_t> own = addresses_of(name);
    const auto is_it = [&](const Transfer& call) {
      return call.name == name || (!own.empty() && call.addresses == own);
    };
    if (std::ranges::any_of(piece.calls, is_it)) return true;
  }
  return false;
}

const std::vector<Code::Range>& Code::described_ranges() {
  if (!ranges_) ranges_ = frames_ ? frames_->ranges() : std::vector<Range>();
  return *ranges_;
}

const std::vector<const Code::Symbol*>& Code::functions() {
  if (functions_) return *functions_;
  functions_.emplace();
  for (const Symbol& symbol : binary().symbols) {
    if (symbol.kind != Symbol::Kind::kData) functions_->push_back(&symbol);
  }
  std::ranges::sort(*functions_, {}, [](const Symbol* each) { return std::pair(each->address, each->size); });
  return *functions_;
}

// Unwind entries come first, since they outlast stripping and cover cold parts.
std::optional<Code::Range> Code::range_at(uint64_t address) {
  const auto in_file = [&](const Range& range) {
    const uint64_t size = range.end - range.begin;
    const bool is_there = address < range.end && binary().bytes(range.begin, size).size() == size;
    return is_there ? std::optional(range) : std::nullopt;
  };
  const std::vector<Range>& described = described_ranges();
  const auto after = std::ranges::upper_bound(described, address, {}, &Range::begin);
  if (after != described.begin() && address < std::prev(after)->end) return in_file(*std::prev(after));

  const auto next = std::ranges::upper_bound(functions(), address, {}, &Symbol::address);
  if (next == functions().begin()) return std::nullopt;
  const Symbol& symbol = **std::prev(next);
  // Assembly often leaves out the size.
  uint64_t end = symbol.address + symbol.size;
  if (symbol.size == 0)
    end = next == functions().end() ? end_of_segment(binary(), address) : (*next)->address;
  if (after != described.end()) end = std::min(end, after->begin);
  return in_file(
      {.begin = after == described.begin() ? symbol.address : std::max(symbol.address, std::prev(after)->end),
       .end = end});
}

std::optional<uint64_t> Code::cold_part_of(uint64_t function) {
  for (const Symbol* const symbol : std::ranges::equal_range(functions(), function, {}, &Symbol::address)) {
    if (const Symbol* const cold = binary().find(fmt::format("{}.cold", symbol->name))) return cold->address;
  }
  return std::nullopt;
}

std::optional<Instruction> Code::decode(uint64_t address) const {
  return arch::decode_instruction(binary().bytes(address, arch::kLongestInstruction), address,
                                  binary().is_32_bit);
}

Transfer Code::resolve(const Instruction& instruction) {
  Transfer transfer{.instruction = instruction};
  const auto is_stub = [&](const host::Linkage::Section& stubs) {
    return stubs.contains(*instruction.target);
  };
  if (!instruction.target) {
    if (instruction.reference) resolve_slot(*instruction.reference, transfer);
  } else if (std::ranges::any_of(linkage_.stubs, is_stub)) {
    const std::string_view stub = binary().bytes(*instruction.target, uint64_t{2} * arch::kStubSize);
    if (const auto slot = arch::slot_of_stub(stub, *instruction.target, binary().is_32_bit))
      resolve_slot(*slot, transfer);
  } else {
    transfer.addresses = {*instruction.target};
  }
  return transfer;
}

void Code::resolve_slot(uint64_t address, Transfer& transfer) {
  const auto found = linkage_.slots.find(address);
  if (found == linkage_.slots.end()) return;
  const host::Linkage::Slot& slot = found->second;
  transfer.name = slot.symbol;
  if (slot.is_resolved_by_code) {
    for (const Symbol* const symbol :
         std::ranges::equal_range(functions(), slot.address, {}, &Symbol::address)) {
      const bool is_plainer = transfer.name.empty() || symbol->name.size() < transfer.name.size();
      if (symbol->kind == Symbol::Kind::kIndirectFunction && is_plainer) transfer.name = symbol->name;
    }
  } else if (slot.symbol.empty()) {
    transfer.addresses = {slot.address};
  }
  if (!transfer.name.empty()) transfer.addresses = addresses_of(transfer.name);
}

std::vector<uint64_t> Code::addresses_of(std::string_view name) const {
  const Symbol* const symbol = binary().find(name);
  if (symbol == nullptr || symbol->kind == Symbol::Kind::kData) return {};
  return implementations(file_, *symbol, env_);
}

std::optional<host::CallFrames::Base> Code::frame_at(uint64_t address) const {
  return frames_ ? frames_->base_at(address) : std::nullopt;
}

std::optional<bool> Code::is_frameless_at(uint64_t address) {
  const std::optional<host::CallFrames::Base> base = frame_at(address);
  if (!base) return std::nullopt;
  const uint64_t stack_pointer =
      binary().is_32_bit ? arch::kDwarfStackPointerOf32Bits : arch::kDwarfStackPointer;
  return base->dwarf_register == stack_pointer && base->offset == (arch::kLinkRegister ? 0 : word_size());
}

bool Code::touches_return_address(const Piece& piece) {
  using enum Instruction::Stack;
  const bool is_narrow = binary().is_32_bit;
  return std::ranges::any_of(piece.stack_uses, [&](const Instruction& use) {
    if (use.stack == kReadsLinkRegister) return true;
    const bool by_frame = use.stack == kAccessedByFramePointer;
    if (use.stack == kGrowsByRegister || use.stack == kReplaced || use.stack_offset < 0) return false;
    const std::optional<host::CallFrames::Base> base = frame_at(use.address);
    if (!base || !base->dwarf_register) {
      if (use.stack == kPops) return use.address == piece.range.begin;
      return by_frame ? std::cmp_equal(use.stack_offset, word_size()) : !base;
    }
    const uint64_t frame_pointer = is_narrow ? arch::kDwarfFramePointerOf32Bits : arch::kDwarfFramePointer;
    const uint64_t stack_pointer = is_narrow ? arch::kDwarfStackPointerOf32Bits : arch::kDwarfStackPointer;
    return base->dwarf_register == (by_frame ? frame_pointer : stack_pointer) &&
           base->offset - word_size() == use.stack_offset;
  });
}

}  // namespace sonde::sites
