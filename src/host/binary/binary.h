#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/result.h"

namespace sonde::host {

class ElfFile;

// What tracing needs of an ELF file. Addresses are those of link time.
struct Binary {
  struct Symbol {
    enum class Kind : uint8_t { kFunction, kIndirectFunction, kData };

    std::string_view name;  // without a version
    uint64_t address = 0;
    uint64_t size = 0;
    Kind kind = Kind::kFunction;
    // name@VERSION, kept for programs that were linked long ago, or Go's wrapper for another ABI.
    bool is_old_version = false;
  };

  struct Segment {
    uint64_t address = 0;
    uint64_t file_offset = 0;
    uint64_t file_size = 0;
    bool is_code = false;
    uint64_t memory_size = 0;
    bool is_writable = false;
  };

  // A USDT probe.
  struct Marker {
    std::string provider;
    std::string name;
    std::string arguments;  // such as "-4@%edi 8@-16(%rbp)"
    uint64_t address = 0;
    uint64_t semaphore = 0;  // its address, or 0
  };

  std::string path;      // of the file to attach to: for "archive.zip!/member", the archive
  std::string build_id;  // in hexadecimal; empty if there is none
  FileVersion version;   // of that file
  bool is_relocated = false;
  bool is_executable = false;
  bool is_go = false;
  bool is_32_bit = false;
  uint64_t text_begin = 0;  // the section .text
  uint64_t text_end = 0;
  // Defined symbols, those of a separate debug file included, sorted by name and then by address.
  std::vector<Symbol> symbols;
  std::vector<Segment> segments;
  std::vector<Marker> markers;
  std::string_view image;                      // the whole of `path`
  std::shared_ptr<ElfFile> file;               // null in a fake host
  std::vector<std::shared_ptr<void>> storage;  // keeps the views into other files valid

  [[nodiscard]] std::optional<uint64_t> file_offset(uint64_t address) const;
  [[nodiscard]] const Symbol* find(std::string_view name) const;
  // The function that starts at or contains `address`.
  [[nodiscard]] const Symbol* function_at(uint64_t address) const;
  // Up to `size` bytes at `address`, as far as the file has them.
  [[nodiscard]] std::string_view bytes(uint64_t address, uint64_t size) const;
};

// A mapping is quicker, but reading it is fatal once someone has truncated the file.
enum class Reading : bool { kMapped, kCopied };

Result<Binary> read_binary(const std::string& path, const std::vector<std::string>& debuginfo_directories,
                           Reading reading = Reading::kMapped);
// Sets its symbols, from its own file and from `symbol_file`, which may be null.
void load_symbols(Binary& binary, const std::shared_ptr<ElfFile>& symbol_file);

}  // namespace sonde::host
