#include "host/binary/source/go_table.h"

#include <algorithm>
#include <ranges>

#include "base/bytes.h"

// The layouts are those of `_func`, `inlinedCall` and `step` in the source of Go's runtime.
namespace sonde::host {
namespace {

constexpr size_t kQuantumOffset = 6;  // in the header: the unit of distances in the code
constexpr size_t kIndexEntrySize = 8;
constexpr uint32_t kAbsent = UINT32_MAX;
constexpr size_t kLongestName = 4096;
constexpr size_t kMostInlinedCalls = 256;  // damaged tables may have cycles

std::string_view name_at(std::string_view names, size_t offset) {
  return c_string_at(slice(names, offset, kLongestName));
}

// A number for each instruction of a function, stored as pairs of a change and the distance that it lasts.
class Values {
 public:
  Values(std::string_view bytes, uint64_t entry, uint64_t limit, uint8_t quantum)
      : bytes_(bytes), end_(entry), limit_(limit), quantum_(quantum) {}

  // -1 where there is none. Addresses must not descend from one call to the next.
  int32_t at(uint64_t address) {
    while (address >= end_) {
      if (!step()) return -1;
    }
    return static_cast<int32_t>(value_);
  }
  // Where the last value that at() gave ends.
  [[nodiscard]] uint64_t end() const { return end_; }

 private:
  bool step() {
    const uint32_t change = varint();
    const uint64_t distance = uint64_t{varint()} * quantum_;
    if ((change == 0 && !is_first_) || distance == 0 || end_ >= limit_) {
      bytes_ = {};
      return false;
    }
    is_first_ = false;
    value_ += (change & 1) != 0 ? ~(change >> 1) : change >> 1;
    end_ += std::min(distance, limit_ - end_);
    return true;
  }

  uint32_t varint() {
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32 && !bytes_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(bytes_.front());
      bytes_.remove_prefix(1);
      value |= (byte & 0x7fU) << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  std::string_view bytes_;
  uint64_t end_;
  uint64_t limit_;
  uint8_t quantum_;
  uint32_t value_ = kAbsent;
  bool is_first_ = true;
};

}  // namespace

class GoTable::Function {
 public:
  struct InlinedCall {
    std::string_view name;
    uint64_t site = 0;  // an instruction that has the line of the call
    const void* identity = nullptr;
  };

  Function(const GoTable& table, size_t index)
      : table_(&table),
        entry_(table.entry(index)),
        limit_(table.entry(index + 1)),
        bytes_(slice(table.functions_, read_as<uint32_t>(table.functions_, (index * kIndexEntrySize) + 4))) {}

  // The description repeats the entry's offset.
  [[nodiscard]] bool is_sound() const {
    return bytes_.size() >= fixed_size() && table_->module_.text + word(kEntry) == entry_ && entry_ < limit_;
  }
  [[nodiscard]] const void* identity() const { return bytes_.data(); }
  [[nodiscard]] uint64_t entry() const { return entry_; }
  [[nodiscard]] std::string_view name() const { return name_at(table_->names_, word(kName)); }
  // Without the padding before the next function. C code has no tables to tell that by.
  [[nodiscard]] uint64_t size() const {
    Values sizes = frame_sizes();
    sizes.at(limit_);
    return (sizes.end() > entry_ ? sizes.end() : limit_) - entry_;
  }
  // It is the root of a stack, or switches to another.
  [[nodiscard]] bool has_odd_stack() const {
    constexpr uint8_t kTopFrameOrWritesStackPointer = 3;
    return (read_as<uint8_t>(bytes_, fixed_size() - 3) & kTopFrameOrWritesStackPointer) != 0;
  }

  [[nodiscard]] Values frame_sizes() const { return values(word(kFrameSizes)); }
  [[nodiscard]] Values files() const { return values(word(kFiles)); }
  [[nodiscard]] Values lines() const { return values(word(kLines)); }
  [[nodiscard]] Values inlined_calls() const {
    constexpr uint32_t kIndex = 2;  // PCDATA_InlTreeIndex
    return values(kIndex < word(kTableCount) ? trailing_word(kIndex) : 0);
  }

  // These two take what files() and inlined_calls() give.
  [[nodiscard]] std::string_view file(int32_t number) const {
    const std::string_view offset = slice(table_->units_, (uint64_t{word(kUnit)} + number) * 4, 4);
    return number < 0 || offset.empty() ? "" : name_at(table_->files_, read_as<uint32_t>(offset));
  }
  [[nodiscard]] std::optional<InlinedCall> inlined_call(int32_t number) const {
    constexpr uint32_t kTree = 3;  // FUNCDATA_InlTree
    if (number < 0 || read_as<uint8_t>(bytes_, fixed_size() - 1) <= kTree) return std::nullopt;
    const bool is_old = table_->module_.is_before_1_20;
    const uint64_t size = is_old ? 20 : 16;
    const size_t name_offset = is_old ? 12 : 4;  // the site's offset follows it
    const uint64_t tree = trailing_word(uint64_t{word(kTableCount)} + kTree);
    const std::string_view call = slice(table_->module_.function_data, tree + (number * size), size);
    const std::string_view name = name_at(table_->names_, read_as<uint32_t>(call, name_offset));
    if (call.size() < size || name.empty()) return std::nullopt;
    return InlinedCall{name, entry_ + read_as<uint32_t>(call, name_offset + 4), call.data()};
  }

 private:
  enum Word : uint8_t { kEntry = 0, kName = 1, kFrameSizes = 4, kFiles, kLines, kTableCount, kUnit };

  // Its last four bytes are an id, flags, padding and the number of `funcdata` offsets.
  [[nodiscard]] size_t fixed_size() const { return table_->module_.is_before_1_20 ? 40 : 44; }
  [[nodiscard]] uint32_t word(Word index) const { return read_as<uint32_t>(bytes_, size_t{index} * 4); }
  [[nodiscard]] uint32_t trailing_word(uint64_t index) const {
    return read_as<uint32_t>(bytes_, fixed_size() + (index * 4));
  }
  [[nodiscard]] Values values(uint32_t offset) const {
    return {offset == 0 ? "" : slice(table_->values_, offset), entry_, limit_,
            read_as<uint8_t>(table_->module_.table, kQuantumOffset)};
  }

  const GoTable* table_;
  uint64_t entry_;
  uint64_t limit_;
  std::string_view bytes_;
};

GoTable::GoTable(const GoModule& module) : module_(module) {
  using Header = GoModule::Header;
  const auto part = [&](Header word) { return slice(module.table, module.header(word)); };
  names_ = part(Header::kNames);
  units_ = part(Header::kUnits);
  files_ = part(Header::kFiles);
  values_ = part(Header::kValues);
  functions_ = part(Header::kFunctions);
  count_ = std::min(module.header(Header::kFunctionCount), functions_.size() / kIndexEntrySize);
}

// A probe at a wrong address would corrupt the program, so a table whose entries do not ascend is not used.
std::optional<GoTable> GoTable::of(const ElfFile& file) {
  const std::optional<GoModule> module = find_go_module(file);
  if (!module) return std::nullopt;
  const GoTable table(*module);
  for (size_t i = 0; i < table.count_; ++i) {
    if (table.entry(i) > table.entry(i + 1)) return std::nullopt;
  }
  const bool fits =
      table.entry(0) >= module->text && table.entry(table.count_) - module->text <= file.image().size();
  return fits ? std::optional(table) : std::nullopt;
}

uint64_t GoTable::entry(size_t index) const {
  return module_.text + read_as<uint32_t>(functions_, index * kIndexEntrySize);
}

std::optional<GoTable::Function> GoTable::function_at(uint64_t address) const {
  if (address < entry(0) || address >= entry(count_)) return std::nullopt;
  const size_t next = *std::ranges::partition_point(std::views::iota(size_t{0}, count_ + 1),
                                                    [&](size_t index) { return entry(index) <= address; });
  const Function function(*this, next - 1);
  return function.is_sound() ? std::optional(function) : std::nullopt;
}

std::vector<Binary::Symbol> GoTable::functions() const {
  std::vector<Binary::Symbol> symbols;
  for (size_t i = 0; i < count_; ++i) {
    const Function function(*this, i);
    if (!function.is_sound() || function.name().empty()) continue;
    // Here a wrapper for another ABI has the very name of the function that it calls.
    const bool is_wrapper = function.file(function.files().at(function.entry())) == "<autogenerated>";
    symbols.push_back({.name = function.name(),
                       .address = function.entry(),
                       .size = function.size(),
                       .is_old_version = is_wrapper});
  }
  return symbols;
}

SourceFrames GoTable::source_at(uint64_t address) const {
  const std::optional<Function> function = function_at(address);
  if (!function || function->lines().at(address) < 0) return {};
  SourceFrames frames;
  while (frames.size() < kMostInlinedCalls) {
    frames.push_back({.file = std::string(function->file(function->files().at(address))),
                      .line = static_cast<uint32_t>(std::max(function->lines().at(address), 0))});
    const auto call = function->inlined_call(function->inlined_calls().at(address));
    if (!call) return frames;
    frames.back().inlined_function = call->name;
    address = call->site;
  }
  return {};
}

bool GoTable::is_frameless_at(uint64_t address) const {
  const std::optional<Function> function = function_at(address);
  return function && !function->has_odd_stack() && function->frame_sizes().at(address) == 0;
}

bool GoTable::is_inlined(std::string_view name) const {
  for (size_t i = 0; i < count_; ++i) {
    const Function function(*this, i);
    if (!function.is_sound()) continue;
    Values calls = function.inlined_calls();
    for (uint64_t address = function.entry();; address = calls.end()) {
      const auto call = function.inlined_call(calls.at(address));
      // A wrapper that the compiler has written is seldom called.
      if (call && call->name == name &&
          function.file(function.files().at(function.entry())) != "<autogenerated>")
        return true;
      if (calls.end() <= address) break;
    }
  }
  return false;
}

void GoTable::for_each_row(const std::function<void(const Row&)>& visit) const {
  for (size_t i = 0; i < count_; ++i) {
    const Function function(*this, i);
    if (!function.is_sound()) continue;
    Values lines = function.lines();
    Values files = function.files();
    Values calls = function.inlined_calls();
    for (uint64_t address = function.entry();;) {
      const int32_t line = lines.at(address);
      const int32_t file = files.at(address);
      if (line < 0 || file < 0) break;
      const auto call = function.inlined_call(calls.at(address));
      visit({address, function.file(file), static_cast<uint32_t>(line),
             call ? call->identity : function.identity()});
      address = std::min({lines.end(), files.end(), calls.end() > address ? calls.end() : UINT64_MAX});
    }
  }
}

}  // namespace sonde::host
