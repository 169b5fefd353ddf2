#include "symbols/python/code.h"

#include <sys/uio.h>

#include <bit>
#include <filesystem>

#include "base/bytes.h"

namespace sonde::symbols {
namespace {

constexpr size_t kLongestText = 4096;
constexpr size_t kLongestTable = 1 << 20;
constexpr uint32_t kAfterLengthAndHash = 16;

class Objects {
 public:
  Objects(const abi::PythonCode& described, const MemoryCopy& copy)
      : layout_(described.layout), pid_(static_cast<pid_t>(described.pid)), copy_(copy) {}

  [[nodiscard]] std::string bytes(uint64_t object) const {
    return read(object + layout_.object_length + kAfterLengthAndHash,
                std::min(length(object), kLongestTable));
  }

  // A str has one, two or four bytes for each character.
  [[nodiscard]] std::string text(uint64_t object) const {
    constexpr uint32_t kIsCompact = 8;
    constexpr uint32_t kIsAscii = 16;
    const uint32_t flags = read_as<uint32_t>(read(object + layout_.object_length + kAfterLengthAndHash, 4)) >>
                           (layout_.kind_shift % 32);
    const size_t width = flags % kIsCompact;
    if ((flags & kIsCompact) == 0 || !std::has_single_bit(width)) return {};
    const std::string stored =
        read(object + ((flags & kIsAscii) != 0 ? layout_.ascii_size : layout_.unicode_size),
             std::min(length(object), kLongestText) * width);
    std::u32string characters;
    for (size_t at = 0; at < stored.size(); at += width) {
      const auto character = read_as<char32_t>(slice(stored, at, width));
      const bool is_valid = character < 0xd800 || (character > 0xdfff && character <= 0x10ffff);
      characters += is_valid ? character : U'\ufffd';
    }
    return std::filesystem::path(characters).string();
  }

 private:
  [[nodiscard]] size_t length(uint64_t object) const {
    return read_as<uint64_t>(read(object + layout_.object_length, 8));
  }

  [[nodiscard]] std::string read(uint64_t address, size_t size) const {
    std::string bytes = copy_.bytes(address, size);
    const size_t copied = bytes.size();
    if (copied == size) return bytes;
    bytes.resize(size);
    const iovec here{&bytes[copied], size - copied};
    const iovec there{std::bit_cast<void*>(address + copied), size - copied};
    bytes.resize(copied + std::max<ssize_t>(process_vm_readv(pid_, &here, 1, &there, 1, 0), 0));
    return bytes;
  }

  const abi::PythonLayout& layout_;
  pid_t pid_;
  const MemoryCopy& copy_;
};

// These three give how far below the first line an offset in the bytecode is, or nothing if it has no line.
// The formats are those of CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
int64_t line_of_3_9(std::string_view table, uint64_t offset) {
  int64_t line = 0;
  for (uint64_t at = 0; !table.empty(); line += take<int8_t>(table)) {
    at += take<uint8_t>(table);
    if (at > offset) break;
  }
  return line;
}

std::optional<int64_t> line_of_3_10(std::string_view table, uint64_t offset) {
  int64_t line = 0;
  for (uint64_t end = 0; !table.empty();) {
    end += take<uint8_t>(table);
    const auto change = take<int8_t>(table);
    if (change != INT8_MIN) line += change;
    if (end > offset) return change != INT8_MIN ? std::optional(line) : std::nullopt;
  }
  return std::nullopt;
}

// Six bits in each byte, the lowest first, and the sign in the very lowest.
int64_t take_change(std::string_view& table) {
  uint64_t bits = 0;
  for (uint32_t shift = 0; shift < 36; shift += 6) {
    const auto byte = take<uint8_t>(table);
    bits |= uint64_t{byte & 63U} << shift;
    if ((byte & 64) == 0) break;
  }
  return static_cast<int64_t>(bits >> 1) * ((bits & 1) != 0 ? -1 : 1);
}

std::optional<int64_t> line_from_3_11_on(std::string_view table, uint64_t offset) {
  constexpr uint8_t kStartsEntry = 0x80;
  constexpr uint32_t kSameLine = 10;  // the last such form; the next two go down by one and two lines
  constexpr uint32_t kAnyLine = 13;
  constexpr uint32_t kNoLine = 15;
  int64_t line = 0;
  for (uint64_t end = 0; !table.empty();) {
    const auto first = take<uint8_t>(table);
    if (first < kStartsEntry) continue;  // columns
    const uint32_t form = (first >> 3) & 15;
    if (form > kSameLine && form != kNoLine) line += form < kAnyLine ? form - kSameLine : take_change(table);
    end += uint64_t{2} * ((first & 7) + 1);
    if (end > offset) return form != kNoLine ? std::optional(line) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

PythonCode::PythonCode(const abi::PythonCode& described, const MemoryCopy& copy)
    : first_line_(static_cast<int32_t>(described.first_line)),
      minor_version_(described.layout.minor_version) {
  const Objects objects(described, copy);
  name_ = objects.text(described.name);
  file_ = objects.text(described.file);
  lines_ = objects.bytes(described.lines);
}

uint32_t PythonCode::line(uint64_t frame) const {
  const uint64_t position = frame & abi::kPythonPositionMask;
  if (position == abi::kPythonPositionMask) return 0;
  if (minor_version_ == 9) return first_line_ + line_of_3_9(lines_, position);
  const std::optional<int64_t> line =
      minor_version_ == 10 ? line_of_3_10(lines_, 2 * position) : line_from_3_11_on(lines_, position);
  return line ? first_line_ + *line : 0;
}

}  // namespace sonde::symbols
