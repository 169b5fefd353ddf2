#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::symbols {

// A few pieces of a process's memory.
class MemoryCopy {
 public:
  void add(uint64_t address, std::string_view bytes) { pieces_.push_back({address, std::string(bytes)}); }

  // Up to `size` bytes, as far as the copy has them.
  [[nodiscard]] std::string bytes(uint64_t address, size_t size) const;
  [[nodiscard]] std::optional<uint64_t> read(uint64_t address, size_t size = sizeof(uint64_t)) const;

 private:
  struct Piece {
    uint64_t address;
    std::string bytes;
  };

  // To the end of its piece.
  [[nodiscard]] std::string_view from(uint64_t address) const;

  std::vector<Piece> pieces_;
};

}  // namespace sonde::symbols
