#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "output/data/names.h"
#include "output/data/value.h"

namespace sonde::output {

struct StackFrame {
  uint64_t address = 0;            // with a build id, the offset in that file
  const Symbol* symbol = nullptr;  // null where names were not asked for, and with a build id
  std::string_view build_id;
  std::span<const host::SourceFrame> source;  // empty unless it was asked for and is known
  bool is_native = true;  // and not Python's or a mark, which have a symbol in every mode and no offset

  // The functions that were inlined here, innermost first.
  [[nodiscard]] std::span<const host::SourceFrame> inlined() const {
    return source.empty() ? source : source.first(source.size() - 1);
  }
};

enum class StackDetail : uint8_t { kAddresses, kSymbols, kSource };

inline constexpr std::string_view kInlinedLabel = "[inlined] ";
// "@file:line", or as much of that as is known.
std::string source_suffix(const host::SourceFrame& frame);

// Decodes stacks, and remembers the symbols that it has asked for until forget().
class StackFrames {
 public:
  explicit StackFrames(Names& names) : names_(&names) {}

  // Innermost first; valid until the next call.
  const std::vector<StackFrame>& of(Value stack, StackDetail detail);
  const Symbol& kernel_symbol(uint64_t address);
  const Symbol& user_symbol(const abi::Image& image, uint64_t address, bool is_caller);
  void forget() {
    if (!symbols_.empty()) symbols_ = Symbols();
    if (!sources_.empty()) sources_ = Sources();
  }

 private:
  enum class Role : uint8_t { kKernel, kUser, kUserCaller, kNotNative };
  struct Key {
    uint64_t address;
    uint64_t pid;
    uint64_t time;
    Role role;
    bool operator==(const Key&) const = default;
  };
  struct Hash {
    size_t operator()(const Key& key) const noexcept { return key.address + (key.pid << 40) + key.time; }
  };
  using Symbols = std::unordered_map<Key, Symbol, Hash>;
  using Sources = std::unordered_map<Key, host::SourceFrames, Hash>;

  const host::SourceFrames& user_source(const abi::Image& image, uint64_t address);
  const host::SourceFrames& kernel_source(uint64_t address);
  void add_addresses(std::string_view bytes);
  void name_other_frame(StackFrame& frame);
  abi::Image add_unwound(Value stack);
  void add_build_ids(std::string_view bytes);

  Names* names_;
  Symbols symbols_;
  Sources sources_;
  std::vector<StackFrame> frames_;
};

}  // namespace sonde::output
