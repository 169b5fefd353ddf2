#include "symbols/mapped_file.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fcntl.h>
#include "arch/arch.h"
#include "base/file.h"
#include "host/binary/call_frames.h"
#include "host/binary/debug/debuginfod.h"
#include "host/binary/debug_file.h"
#include "host/binary/elf_symbols.h"
#include "host/binary/process_maps.h"
#include "host/binary/source/dwarf_source.h"
#include "host/binary/source/go_table.h"
#include "symbols/undescribed.h"
#include "symbols/unwind_table.h"

namespace sonde::symbols {
namespace {

using ElfFile = std::shared_ptr<host::ElfFile>;

constexpr size_t kMostCached = 1 << 16;

ElfFile open_elf(const std::string& path) { return host::ElfFile::open(path).value_or(nullptr); }

// `path` is the name by which the process mapped the binary, perhaps in another mount namespace.
std::string path_from_here(const std::string& path, const DebugSearch& search) {
  return path.starts_with('/') ? host::root_of(search.viewer) + path : path;
}

SymbolTable symbols_of(const host::ElfFile& binary, const ElfFile& symbol_file) {
  return SymbolTable(host::read_symbols(binary, symbol_file.get(), host::LookUp::kByAddress));
}

// Go's .debug_frame does not describe the frame pointer, which is the better guide there.
ElfFile file_with_debug_frames(const ElfFile& binary, const std::string& path, const DebugSearch& search) {
  if (binary->is_go()) return nullptr;
  if (binary->has_dwarf("frame")) return binary;
  const ElfFile found = host::find_debug_file(*binary, path_from_here(path, search), search.directories);
  return found && found->has_dwarf("frame") ? found : nullptr;
}

// The lines of one binary, each looked up once.
class SourceCache {
 public:
  explicit SourceCache(ElfFile binary) : binary_(std::move(binary)), go_(host::GoTable::of(*binary_)) {}

  // Null if at() has not been asked for this address.
  [[nodiscard]] const host::SourceFrames* cached(uint64_t address) const {
    const auto found = frames_.find(address);
    return found == frames_.end() ? nullptr : &found->second;
  }

  // Go's own table is always there, and need not be decompressed. It lacks the lines of C code.
  const host::SourceFrames& at(uint64_t address, bool demangles, const std::string& path,
                               const DebugSearch& search) {
    if (frames_.size() >= kMostCached) frames_.clear();
    host::SourceFrames& frames = frames_[address];
    if (go_) frames = go_->source_at(address);
    if (!frames.empty()) return frames;
    if (!index_) {
      debug_info_ = host::DebugInfo::find(binary_, path_from_here(path, search), search.directories,
                                          host::Debuginfod::kAsked);
      index_.emplace(debug_info_.dwarf());
    }
    if (!debug_info_.was_overwritten()) frames = host::source_at(*index_, address, demangles);
    return frames;
  }

 private:
  ElfFile binary_;
  std::optional<host::GoTable> go_;
  host::DebugInfo debug_info_;
  std::optional<host::CodeIndex> index_;
  std::unordered_map<uint64_t, host::SourceFrames> frames_;
};

// The rules of one binary, each worked out once.
class FrameRuleCache {
 public:
  explicit FrameRuleCache(ElfFile binary)
      : binary_(std::move(binary)),
        frames_(binary_),
        go_(host::GoTable::of(*binary_)),
        undescribed_(undescribed_code(*binary_)) {}

  // Null if at() has not been asked for this address.
  [[nodiscard]] const std::optional<FrameRules>* cached(uint64_t address) const {
    const auto found = rules_.find(address);
    return found == rules_.end() ? nullptr : &found->second;
  }

  const std::optional<FrameRules>& at(uint64_t address, const std::string& path, const DebugSearch& search) {
    if (rules_.size() >= kMostCached) rules_.clear();
    if (go_ && go_->is_frameless_at(address)) return rules_[address] = FrameRules::without_frame();
    std::optional<FrameRules>& rules = rules_[address];
    rules = FrameRules::of(frames_.at(address, [&] { return debug_frames(path, search); }).get());
    for (const UndescribedCode& code : undescribed_) {
      if (!rules && address >= code.begin && address < code.end)
        rules = code.returns_from_signal ? FrameRules::of_signal_return() : FrameRules::without_frame();
    }
    return rules;
  }

 private:
  // Opening DWARF decompresses all of it, so only a file that has .debug_frame is opened.
  Dwarf* debug_frames(const std::string& path, const DebugSearch& search) {
    if (!debug_info_) {
      source_ = file_with_debug_frames(binary_, path, search);
      debug_info_.emplace(source_);
    }
    return source_ && !source_->was_overwritten() ? debug_info_->dwarf() : nullptr;
  }

  ElfFile binary_;
  host::CallFrames frames_;
  std::optional<host::GoTable> go_;
  std::vector<UndescribedCode> undescribed_;
  ElfFile source_;  // of .debug_frame
  std::optional<host::DebugInfo> debug_info_;
  std::unordered_map<uint64_t, std::optional<FrameRules>> rules_;
};

}  // namespace

struct MappedFile::Contents {
  std::vector<host::Binary::Segment> segments;
  std::string build_id;
  bool is_go = false;
  std::optional<std::vector<host::CallFrames::Range>> functions;
  std::optional<SymbolTable> symbols;
  std::optional<SymbolTable> fetched_symbols;  // from debuginfod, once `symbols` has lacked one
  std::optional<SourceCache> source;
  std::optional<FrameRuleCache> rules;
  bool has_sought_python = false;
  std::optional<PythonInterpreter> python;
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
    if (const ElfFile binary = open_elf(current_path())) {
      contents_->segments = binary->segments();
      contents_->build_id = binary->build_id();
      contents_->is_go = binary->is_go();
    }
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

Fd MappedFile::open_as_it_grows() const {
  if (!handle_ || !S_ISREG(status_.st_mode)) return {};
  return Fd(open(path_of_descriptor(handle_.get()).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

std::string_view MappedFile::build_id() { return contents().build_id; }

bool MappedFile::is_go() { return contents().is_go; }

uint64_t MappedFile::function_start(uint64_t address) {
  std::optional<std::vector<host::CallFrames::Range>>& functions = contents().functions;
  if (!functions) {
    const ElfFile binary = open_elf(current_path());
    functions = binary ? host::CallFrames(binary).ranges() : std::vector<host::CallFrames::Range>();
  }
  const auto next = std::ranges::upper_bound(*functions, address, {}, &host::CallFrames::Range::begin);
  return next != functions->begin() && address < std::prev(next)->end ? std::prev(next)->begin : address;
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
    symbols = binary ? symbols_of(*binary, host::find_symbol_file(*binary, path_from_here(path_, search),
                                                                  search.directories))
                     : SymbolTable();
  }
  const std::optional<SymbolTable::Match> match = symbols->find(address, demangles);
  if (match || !host::uses_debuginfod()) return match;
  std::optional<SymbolTable>& fetched = contents().fetched_symbols;
  if (!fetched) {
    const ElfFile binary = open_elf(current_path());
    const ElfFile file =
        binary ? host::fetch_symbol_file(*binary, path_from_here(path_, search), search.directories)
               : nullptr;
    fetched = file ? symbols_of(*binary, file) : SymbolTable();
  }
  return fetched->find(address, demangles);
}

host::SourceFrames MappedFile::source(uint64_t address, bool demangles, const DebugSearch& search) {
  std::optional<SourceCache>& cache = contents().source;
  if (const host::SourceFrames* known = cache ? cache->cached(address) : nullptr) return *known;
  if (has_changed()) return {};
  if (!cache) {
    ElfFile binary = open_elf(current_path());
    if (!binary) return {};
    cache.emplace(std::move(binary));
  }
  return cache->at(address, demangles, path_, search);
}

const FrameRules* MappedFile::frame_rules(uint64_t address, const DebugSearch& search) {
  std::optional<FrameRuleCache>& cache = contents().rules;
  const std::optional<FrameRules>* rules = cache ? cache->cached(address) : nullptr;
  if (rules == nullptr) {
    if (has_changed()) return nullptr;
    if (!cache) {
      ElfFile binary = open_elf(current_path());
      if (!binary) return nullptr;
      cache.emplace(std::move(binary));
    }
    rules = &cache->at(address, path_, search);
  }
  return *rules ? &**rules : nullptr;
}

std::optional<uint64_t> MappedFile::key() const {
  if (path_ == kVdsoPath) return abi::kVdsoKey;
  if (!S_ISREG(status_.st_mode)) return std::nullopt;
  uint64_t key = abi::mix(0, static_cast<uint32_t>(status_.st_ino));
  for (const int64_t word : {status_.st_size, status_.st_mtim.tv_sec, status_.st_mtim.tv_nsec})
    key = abi::mix(key, word);
  return key;
}

std::vector<uint64_t> MappedFile::unwind_table(const DebugSearch& search) {
  const ElfFile binary = open_elf(current_path());
  if (!binary || binary->is_32_bit()) return {abi::kRuleWithFrame};
  const PythonInterpreter* const interpreter = python();
  return make_unwind_table(binary, file_with_debug_frames(binary, path_, search).get(),
                           interpreter != nullptr && interpreter->layout ? interpreter : nullptr);
}

const PythonInterpreter* MappedFile::python() {
  Contents& known = contents();
  if (!std::exchange(known.has_sought_python, true)) {
    if (const ElfFile binary = open_elf(current_path())) known.python = PythonInterpreter::of(*binary);
  }
  return known.python ? &*known.python : nullptr;
}

}  // namespace sonde::symbols
