#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::output {

// Numbers distinct (tag, bytes) pairs in order of arrival, with no allocation for each.
class KeyIndex {
 public:
  void reserve(size_t count);
  // The pair's number, which is the old size() if it is new.
  size_t insert(uint32_t tag, std::string_view key);

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] uint32_t tag(size_t index) const { return entries_[index].tag; }
  [[nodiscard]] std::string_view key(size_t index) const {
    return {bytes_.data() + entries_[index].offset, entries_[index].size};
  }
  void prefetch(size_t index) const { __builtin_prefetch(&entries_[index]); }

 private:
  struct Entry {
    uint64_t offset;
    uint32_t size;
    uint32_t tag;
  };
  struct Slot {
    uint32_t hash;
    uint32_t entry;  // its index plus one; zero for a free slot
  };

  void rehash(size_t slot_count);

  std::string bytes_;
  std::vector<Entry> entries_;
  std::vector<Slot> slots_;
};

}  // namespace sonde::output
