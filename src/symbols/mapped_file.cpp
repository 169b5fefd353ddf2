#include "symbols/mapped_file.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "arch/arch.h"
#include "base/file.h"
#include "host/binary/call_frames.h"
#include "host/binary/debug_file.h"
#include "host/binary/elf_symbols.h"
#include "host/binary/process_maps.h"

namespace sonde::symbols {
namespace {

using ElfFile = std::shared_ptr<host::ElfFile>;

constexpr size_t kMostCachedRules = 1 << 16;

ElfFile open_elf(const std::string& path) { return host::ElfFile::open(path).value_or(nullptr); }

// `path` is the name by which the process mapped the binary.
ElfFile find_debug_file(const host::ElfFile& binary, const std::string& path, const DebugSearch& search) {
  const std::string root = path.starts_with('/') ? host::root_of(search.viewer) : "";
  const ElfFile found =
      root.empty() ? nullptr : host::find_debug_file(binary, root + path, search.directories);
  return found ? found : host::find_debug_file(binary, path, search.directories);
}

// The rules of one binary, each worked out once.
class FrameRuleCache {
 public:
  explicit FrameRuleCache(ElfFile binary) : binary_(std::move(binary)), frames_(binary_) {}

  // Null if at() has not been asked for this address.
  [[nodiscard]] const std::optional<FrameRules>* cached(uint64_t address) const {
    const auto found = rules_.find(address);
    return found == rules_.end() ? nullptr : &found->second;
  }

  const std::optional<FrameRules>& at(uint64_t address, const std::string& path, const DebugSearch& search) {
    if (rules_.size() >= kMostCachedRules) rules_.clear();
    return rules_[address] =
               FrameRules::of(frames_.at(address, [&] { return debug_frames(path, search); }).get());
  }

 private:
  // Opening DWARF decompresses all of it, so only a file that has .debug_frame is opened. Go's does not
  // describe the frame pointer, which is the better guide there.
  Dwarf* debug_frames(const std::string& path, const DebugSearch& search) {
    if (!debug_info_) {
      if (!binary_->is_go())
        source_ = binary_->has_dwarf("frame") ? binary_ : find_debug_file(*binary_, path, search);
      if (source_ && !source_->has_dwarf("frame")) source_.reset();
      debug_info_.emplace(source_);
    }
    return source_ && !source_->was_overwritten() ? debug_info_->dwarf() : nullptr;
  }

  ElfFile binary_;
  host::CallFrames frames_;
  ElfFile source_;  // of .debug_frame
  std::optional<host::DebugInfo> debug_info_;
  std::unordered_map<uint64_t, std::optional<FrameRules>> rules_;
};

}  // namespace

struct MappedFile::Contents {
  std::vector<host::Binary::Segment> segments;
  std::optional<SymbolTable> symbols;
  std::optional<FrameRuleCache> rules;
};

MappedFile::MappedFile(std::string path, Fd handle) : path_(std::move(path)), handle_(std::move(handle)) {
  if (handle_) fstat(handle_.get(), &status_);
}

MappedFile::~MappedFile() = default;

bool MappedFile::is_at_path() const {
  struct stat status{};
  return stat(path_.c_str(), &status) == 0 && version_of(status_) == version_of(status);
}

std::string MappedFile::current_path() const {
  if (is_at_path()) return path_;
  struct stat status{};
  if (!handle_ || fstat(handle_.get(), &status) != 0 || version_of(status_) != version_of(status)) return "";
  return "/proc/self/fd/" + std::to_string(handle_.get());
}

void MappedFile::forget_contents() { contents_.reset(); }

MappedFile::Contents& MappedFile::contents() {
  if (!contents_) {
    contents_ = std::make_unique<Contents>();
    if (const ElfFile binary = open_elf(current_path())) contents_->segments = binary->segments();
  }
  return *contents_;
}

std::optional<uint64_t> MappedFile::address_of(uint64_t offset) {
  for (const host::Binary::Segment& segment : contents().segments) {
    if (segment.is_code && offset >= segment.file_offset / arch::page_size() * arch::page_size() &&
        offset < segment.file_offset + segment.file_size) {
      return segment.address + offset - segment.file_offset;
    }
  }
  return std::nullopt;
}

bool MappedFile::contains(uint64_t address) {
  return std::ranges::any_of(contents().segments, [&](const host::Binary::Segment& segment) {
    return address - segment.address < segment.memory_size;
  });
}

std::optional<SymbolTable::Match> MappedFile::symbol(uint64_t address, bool demangles,
                                                     const DebugSearch& search) {
  std::optional<SymbolTable>& symbols = contents().symbols;
  if (!symbols) {
    const ElfFile binary = open_elf(current_path());
    const ElfFile debug_file = binary ? find_debug_file(*binary, path_, search) : nullptr;
    symbols = binary ? SymbolTable(host::read_symbols(*binary, debug_file.get(), host::LookUp::kByAddress))
                     : SymbolTable();
  }
  return symbols->find(address, demangles);
}

const FrameRules* MappedFile::frame_rules(uint64_t address, const DebugSearch& search) {
  std::optional<FrameRuleCache>& cache = contents().rules;
  const std::optional<FrameRules>* rules = cache ? cache->cached(address) : nullptr;
  if (rules == nullptr) {
    // Reading the mapping of a file that has been cut short since would be fatal.
    if (has_handle() && current_path().empty()) return nullptr;
    if (!cache) {
      ElfFile binary = open_elf(current_path());
      if (!binary) return nullptr;
      cache.emplace(std::move(binary));
    }
    rules = &cache->at(address, path_, search);
  }
  return *rules ? &**rules : nullptr;
}

}  // namespace sonde::symbols
