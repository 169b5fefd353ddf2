#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The assembler's operands, in which a USDT note says where its arguments are.
namespace sonde::arch {

struct Operand {
  enum class Kind : uint8_t {
    kRegister,   // `size` bytes at `base`
    kImmediate,  // `displacement` itself
    kMemory,     // at the register `base`, plus `displacement`, plus `scale` times the register `index`
  };
  Kind kind = Kind::kRegister;
  uint32_t base = 0;  // registers are offsets in struct pt_regs
  uint32_t size = 8;
  uint32_t index = 0;
  uint32_t scale = 0;
  uint64_t displacement = 0;
};

// The link-time address of a symbol, if the binary has it.
using SymbolFinder = std::function<std::optional<uint64_t>(std::string_view name)>;

// A sum of numbers and at most one symbol, such as "-8" or "table+16".
struct Sum {
  uint64_t value = 0;
  bool has_symbol = false;
};
std::optional<Sum> parse_sum(std::string_view text, const SymbolFinder& find);

// At the spaces that are not inside an operand.
std::vector<std::string> split_operands(std::string_view text);

// For an instruction at the link-time `address`. Nothing for an operand that BPF cannot read.
std::optional<Operand> parse_operand(std::string_view text, uint64_t address, const SymbolFinder& find);

}  // namespace sonde::arch
