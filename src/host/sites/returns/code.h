#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/instructions.h"
#include "host/binary/call_frames.h"
#include "host/binary/linkage.h"
#include "host/sites/user_code.h"

// The flow of control in a binary, decoded only as far as it is asked for.
namespace sonde::sites {

// A call or a jump. With no addresses and no name, where it goes is known only as it runs.
struct Transfer {
  arch::Instruction instruction;
  std::vector<uint64_t> addresses;  // in this binary; several if an IFUNC's choice is unknown
  std::string_view name;            // if it goes through the dynamic linker
  bool is_fall_through = false;     // the instruction is no jump, but the last of its range
};

// The instructions of a function, or of its cold part, that can run once it is entered at some address.
struct Piece {
  host::CallFrames::Range range;
  std::string problem;  // why they are not all known; then nothing below may be trusted
  bool is_whole = false;
  std::vector<uint64_t> starts;  // sorted
  std::vector<uint64_t> returns;
  std::vector<Transfer> jumps;  // out of the range, or to its first instruction
  std::vector<Transfer> calls;
  std::vector<arch::Instruction> stack_uses;
  std::vector<arch::Instruction> computed_jumps;
  bool enters_kernel = false;

  [[nodiscard]] bool has_computed_jump() const { return !computed_jumps.empty(); }
};

class Code {
 public:
  Code(NamedBinary file, const Environment& env);

  // `has_hidden_entries` says that a jump table elsewhere may lead to any part of the range.
  const Piece& piece_at(uint64_t address, bool has_hidden_entries = false);
  std::optional<host::CallFrames::Range> range_at(uint64_t address);
  // The function's first piece, and those that it can jump to in this binary.
  std::vector<const Piece*> pieces_sharing_frame(uint64_t function);
  // The instructions that follow direct calls of a function, as far as they are proven and can be probed.
  std::vector<uint64_t> places_after_calls(uint64_t function);
  // The cold part that a symbol names, for the function that begins at an address.
  std::optional<uint64_t> cold_part_of(uint64_t function);
  [[nodiscard]] std::optional<arch::Instruction> decode(uint64_t address) const;
  // Nothing if the binary does not say where the stack frame is.
  [[nodiscard]] std::optional<host::CallFrames::Base> frame_at(uint64_t address) const;
  // Whether the stack pointer is there as it was at the entry. Nothing if the binary does not say.
  std::optional<bool> is_frameless_at(uint64_t address);
  bool touches_return_address(const Piece& piece);
  // Where a function of this binary is; empty if it has none of that name.
  [[nodiscard]] std::vector<uint64_t> addresses_of(std::string_view name) const;

  [[nodiscard]] const NamedBinary& file() const { return file_; }
  [[nodiscard]] const host::Binary& binary() const { return *file_.binary; }
  [[nodiscard]] const host::Linkage& linkage() const { return linkage_; }
  const std::vector<host::CallFrames::Range>& described_ranges();

 private:
  using Range = host::CallFrames::Range;
  using Symbol = host::Binary::Symbol;
  class Walk;

  const std::vector<const Symbol*>& functions();
  [[nodiscard]] bool calls_setjmp(const Piece& piece) const;
  Transfer resolve(const arch::Instruction& instruction);
  void resolve_slot(uint64_t address, Transfer& transfer);
  [[nodiscard]] uint32_t word_size() const { return binary().is_32_bit ? 4 : 8; }

  NamedBinary file_;
  const Environment& env_;
  host::Linkage linkage_;
  std::optional<host::CallFrames> frames_;
  std::optional<std::vector<Range>> ranges_;
  std::optional<std::vector<const Symbol*>> functions_;  // by address
  std::map<uint64_t, std::deque<Piece>> pieces_;         // by the start of their range
  const Piece undescribed_{.problem = "no symbol or unwind entry describes its code"};
};

}  // namespace sonde::sites
