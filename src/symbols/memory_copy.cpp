#include "symbols/memory_copy.h"

#include "base/bytes.h"

namespace sonde::symbols {

std::string_view MemoryCopy::from(uint64_t address) const {
  for (const Piece& piece : pieces_) {
    if (address - piece.address < piece.bytes.size()) return slice(piece.bytes, address - piece.address);
  }
  return {};
}

std::string MemoryCopy::bytes(uint64_t address, size_t size) const {
  std::string found;
  while (found.size() < size) {
    const std::string_view more = from(address + found.size());
    if (more.empty()) break;
    found += more.substr(0, size - found.size());
  }
  return found;
}

std::optional<uint64_t> MemoryCopy::read(uint64_t address, size_t size) const {
  const std::string word = bytes(address, size);
  return word.size() == size ? std::optional(read_as<uint64_t>(word)) : std::nullopt;
}

}  // namespace sonde::symbols
