#pragma once

#include <cstdint>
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
};

// Decodes stacks, and remembers the symbols that it has asked for until forget().
class StackFrames {
 public:
  explicit StackFrames(Names& names) : names_(&names) {}

  // Innermost first; valid until the next call.
  const std::vector<StackFrame>& of(Value stack, bool with_symbols);
  const Symbol& kernel_symbol(uint64_t address);
  const Symbol& user_symbol(const abi::Image& image, uint64_t address, bool is_caller);
  void forget() {
    if (!symbols_.empty()) symbols_ = Symbols();
  }

 private:
  enum class Role : uint8_t { kKernel, kUser, kUserCaller };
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

  void add_addresses(std::string_view bytes);
  void add_build_ids(std::string_view bytes);

  Names* names_;
  Symbols symbols_;
  std::vector<StackFrame> frames_;
};

}  // namespace sonde::output
