#include "symbols/jit_dump.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/text.h"

namespace sonde::symbols {
namespace {

constexpr uint32_t kMagic = 0x4a695444;
constexpr size_t kHeaderSizeAt = 8;
constexpr uint32_t kRecordHeader = 16;
enum Record : uint8_t { kLoad = 0, kMove = 1 };

// In both kinds of record, the process, the thread and a virtual address come before these.
constexpr size_t kAddress = 32;
constexpr size_t kSizeOrNewAddress = 40;
constexpr size_t kName = 56;

}  // namespace

off_t read_jit_dump(int file, off_t offset, const NamedCode& named, const MovedCode& moved) {
  struct stat status{};
  if (fstat(file, &status) != 0) return offset;
  // The code itself follows each name, and is not read.
  std::array<char, 1024> buffer{};
  while (offset + kRecordHeader <= status.st_size) {
    const std::string_view bytes(buffer.data(),
                                 std::max<ssize_t>(pread(file, buffer.data(), buffer.size(), offset), 0));
    const bool is_header = offset == 0;
    const auto kind = read_as<uint32_t>(bytes);
    const auto size = read_as<uint32_t>(bytes, is_header ? kHeaderSizeAt : sizeof(kind));
    if ((is_header && kind != kMagic) || size < kRecordHeader || offset + size > status.st_size) break;
    const std::string_view record = slice(bytes, 0, size);
    const auto address = read_as<uint64_t>(record, kAddress);
    const auto other = read_as<uint64_t>(record, kSizeOrNewAddress);
    if (kind == kLoad) named(address, other, c_string_at(slice(record, kName)));
    if (kind == kMove) moved(address, other);
    offset += size;
  }
  return offset;
}

}  // namespace sonde::symbols
