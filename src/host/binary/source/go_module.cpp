#include "host/binary/source/go_module.h"

#include <vector>

#include "base/bytes.h"

// The layouts are those of runtime/symtab.go in Go's source.
namespace sonde::host {
namespace {

constexpr uint32_t kMagicOf118 = 0xfffffff0;
constexpr uint32_t kMagicOf120 = 0xfffffff1;
constexpr size_t kWordSizeOffset = 7;
constexpr size_t kHeaderWordsOffset = 8;
// Damaged data may look like the start of a table, or like a pointer to one, any number of times.
constexpr size_t kMostCandidates = 8;

// The words of runtime.moduledata. Go 1.20 added two before `gofunc`.
enum ModuleWord : uint8_t {
  kNames = 1,
  kLeastAddress = 20,
  kText = 22,
  kGoFuncOf118 = 38,
  kGoFuncOf120 = 40
};

uint64_t word_in(std::string_view bytes, size_t offset, uint32_t word_size) {
  return read_as<uint64_t>(slice(bytes, offset, word_size));
}

// A file's data as the loader would leave it at its link-time addresses.
class Memory {
 public:
  explicit Memory(const ElfFile& file)
      : image_(file.image()), segments_(file.segments()), word_size_(file.is_32_bit() ? 4 : 8) {
    // Some linkers leave a pointer zero, with its value only in its relocation.
    if (!file.is_32_bit()) relocations_ = section_bytes(file.section(".rela.dyn"));
    if (!file.is_32_bit() && relocations_.empty()) relocations_ = section_bytes(file.section(".rela"));
  }

  [[nodiscard]] uint32_t word_size() const { return word_size_; }

  // Up to the end of its segment.
  [[nodiscard]] std::string_view from(uint64_t address) const {
    for (const Binary::Segment& segment : segments_) {
      if (address - segment.address < segment.file_size)
        return slice(bytes_in(segment), address - segment.address);
    }
    return {};
  }

  [[nodiscard]] uint64_t pointer_at(uint64_t address) const {
    const uint64_t stored = word_in(from(address), 0, word_size_);
    for (size_t at = 0; stored == 0 && at < relocations_.size(); at += sizeof(Elf64_Rela)) {
      if (const auto each = read_as<Elf64_Rela>(relocations_, at); each.r_offset == address)
        return each.r_addend;
    }
    return stored;
  }

  [[nodiscard]] std::vector<uint64_t> pointers_to(uint64_t target) const {
    std::vector<uint64_t> places;
    const auto add = [&](uint64_t place) {
      if (places.size() < kMostCandidates) places.push_back(place);
    };
    for (size_t at = 0; at < relocations_.size(); at += sizeof(Elf64_Rela)) {
      const auto each = read_as<Elf64_Rela>(relocations_, at);
      if (static_cast<uint64_t>(each.r_addend) == target) add(each.r_offset);
    }
    if (!places.empty()) return places;
    for (const Binary::Segment& segment : segments_) {
      const std::string_view bytes = segment.is_writable ? bytes_in(segment) : "";
      for (size_t at = 0; at < bytes.size(); at += word_size_) {
        if (word_in(bytes, at, word_size_) == target) add(segment.address + at);
      }
    }
    return places;
  }

 private:
  [[nodiscard]] std::string_view bytes_in(const Binary::Segment& segment) const {
    return slice(image_, segment.file_offset, segment.file_size);
  }

  std::string_view image_;
  std::vector<Binary::Segment> segments_;
  uint32_t word_size_;
  std::string_view relocations_;
};

bool begins_table(std::string_view bytes, uint32_t word_size) {
  const auto magic = read_as<uint32_t>(bytes);
  return (magic == kMagicOf118 || magic == kMagicOf120) && read_as<uint16_t>(bytes, sizeof(magic)) == 0 &&
         read_as<uint8_t>(bytes, kWordSizeOffset) == word_size;
}

// The table does not say where the code begins, so the one structure that points to it is sought.
std::optional<GoModule> module_of_table(const Memory& memory, uint64_t address) {
  GoModule module{.table = memory.from(address), .word_size = memory.word_size()};
  module.is_before_1_20 = read_as<uint32_t>(module.table) == kMagicOf118;
  const auto first_entry = read_as<uint32_t>(module.table, module.header(GoModule::Header::kFunctions));
  for (const uint64_t place : memory.pointers_to(address)) {
    const auto word = [&](ModuleWord index) {
      return memory.pointer_at(place + (uint64_t{index} * module.word_size));
    };
    module.text = word(kText);
    if (word(kNames) != address + module.header(GoModule::Header::kNames) ||
        word(kLeastAddress) != module.text + first_entry) {
      continue;
    }
    module.function_data = memory.from(word(module.is_before_1_20 ? kGoFuncOf118 : kGoFuncOf120));
    return module;
  }
  return std::nullopt;
}

}  // namespace

uint64_t GoModule::header(Header word) const {
  return word_in(table, kHeaderWordsOffset + (static_cast<size_t>(word) * word_size), word_size);
}

std::optional<GoModule> find_go_module(const ElfFile& file) {
  if (!file.is_go()) return std::nullopt;
  const Memory memory(file);
  // The C linker merges a relocated program's table into the last of these.
  for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"}) {
    GElf_Shdr section;
    if (gelf_getshdr(file.section(name), &section) == nullptr) continue;
    const std::string_view bytes = slice(memory.from(section.sh_addr), 0, section.sh_size);
    for (size_t at = 0, tried = 0; at < bytes.size() && tried < kMostCandidates; at += memory.word_size()) {
      if (!begins_table(bytes.substr(at), memory.word_size())) continue;
      if (std::optional<GoModule> module = module_of_table(memory, section.sh_addr + at)) return module;
      ++tried;
    }
  }
  return std::nullopt;
}

}  // namespace sonde::host
