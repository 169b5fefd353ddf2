#include "arch/instructions.h"

#include <capstone/capstone.h>

#include <span>

#include "base/bytes.h"
#include "base/shared_library.h"

namespace sonde::arch {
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

std::optional<TakenAddress> address_taken(std::string_view instruction, uint64_t address) {
  const auto byte = [&](size_t index) { return static_cast<uint8_t>(instruction[index]); };
  const bool is_lea_from_rip =
      instruction.size() == 7 && (byte(0) & 0xfb) == 0x48 && byte(1) == 0x8d && (byte(2) & 0xc7) == 5;
  if (is_lea_from_rip)
    return TakenAddress{.address = address + instruction.size() + read_as<int32_t>(instruction, 3)};
  const bool is_move =
      (instruction.size() == 5 && (byte(0) & 0xf8) == 0xb8) ||
      (instruction.size() == 7 && byte(0) == 0x48 && byte(1) == 0xc7 && (byte(2) & 0xf8) == 0xc0);
  if (!is_move) return std::nullopt;
  return TakenAddress{.address = read_as<uint32_t>(instruction, instruction.size() - 4), .is_absolute = true};
}

}  // namespace sonde::arch
