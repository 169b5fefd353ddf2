#include "providers/user/machine_code.h"

#include <capstone/capstone.h>

#include <algorithm>
#include <span>

#include "base/bytes.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace sonde::providers {
namespace {

// Loaded on first use: few probes need a disassembler.
struct Capstone {
  Capstone() {
    library.bind(open, "cs_open");
    library.bind(disassemble, "cs_disasm");
    library.bind(release, "cs_free");
    library.bind(close, "cs_close");
  }

  SharedLibrary library{fmt::format("libcapstone.so.{}", CS_API_MAJOR).c_str()};
  decltype(&cs_open) open = nullptr;
  decltype(&cs_disasm) disassemble = nullptr;
  decltype(&cs_free) release = nullptr;
  decltype(&cs_close) close = nullptr;
};

// The address that an instruction puts into a register, if it is one that compilers use for that.
std::optional<uint64_t> address_taken(std::string_view instruction, uint64_t next,
                                      const host::Binary& binary) {
  const auto byte = [&](size_t index) { return static_cast<uint8_t>(instruction[index]); };
  const bool is_lea_from_rip =
      instruction.size() == 7 && (byte(0) & 0xfb) == 0x48 && byte(1) == 0x8d && (byte(2) & 0xc7) == 5;
  if (is_lea_from_rip) return next + read_as<int32_t>(instruction, 3);
  const bool is_move =
      (instruction.size() == 5 && (byte(0) & 0xf8) == 0xb8) ||
      (instruction.size() == 7 && byte(0) == 0x48 && byte(1) == 0xc7 && (byte(2) & 0xf8) == 0xc0);
  if (!is_move || binary.is_relocated) return std::nullopt;
  // Any number may look like an address, so a symbol must vouch for it.
  const uint64_t value = read_as<uint32_t>(instruction, instruction.size() - 4);
  const host::Binary::Symbol* function = binary.function_at(value);
  return function != nullptr && function->address == value ? std::optional(value) : std::nullopt;
}

}  // namespace

std::vector<std::string_view> decode_instructions(std::string_view code, bool is_32_bit) {
  static const Capstone capstone;
  csh handle = 0;
  if (!capstone.library ||
      capstone.open(CS_ARCH_X86, is_32_bit ? CS_MODE_32 : CS_MODE_64, &handle) != CS_ERR_OK)
    return {};
  cs_insn* decoded = nullptr;
  const size_t count = capstone.disassemble(handle, reinterpret_cast<const uint8_t*>(code.data()),
                                            code.size(), 0, 0, &decoded);
  std::vector<std::string_view> instructions;
  for (const cs_insn& each : std::span(decoded, count))
    instructions.push_back(code.substr(each.address, each.size));
  capstone.release(decoded, count);
  capstone.close(&handle);
  return instructions;
}

std::vector<uint64_t> ifunc_candidates(const host::Binary& binary, const host::Binary::Symbol& resolver) {
  std::vector<uint64_t> candidates;
  uint64_t next = resolver.address;
  for (const std::string_view instruction :
       decode_instructions(binary.bytes(resolver.address, resolver.size), binary.is_32_bit)) {
    next += instruction.size();
    const uint64_t address = address_taken(instruction, next, binary).value_or(0);
    const bool is_code = address >= binary.text_begin && address < binary.text_end;
    if (is_code && address - resolver.address >= resolver.size &&
        std::ranges::count(candidates, address) == 0) {
      candidates.push_back(address);
    }
  }
  return candidates;
}

}  // namespace sonde::providers
