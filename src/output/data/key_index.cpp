#include "output/data/key_index.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace sonde::output {

void KeyIndex::reserve(size_t count) {
  entries_.reserve(count);
  if (count * 2 > slots_.size()) rehash(std::bit_ceil(count * 2));
}

size_t KeyIndex::insert(uint32_t tag, std::string_view key) {
  if (entries_.size() * 2 >= slots_.size()) rehash(std::max<size_t>(16, slots_.size() * 4));
  const uint32_t hash = static_cast<uint32_t>(std::hash<std::string_view>{}(key)) + tag;
  const size_t mask = slots_.size() - 1;
  size_t at = hash & mask;
  for (; slots_[at].entry != 0; at = (at + 1) & mask) {
    const size_t index = slots_[at].entry - 1;
    if (slots_[at].hash == hash && this->tag(index) == tag && this->key(index) == key) return index;
  }
  entries_.push_back({.offset = bytes_.size(), .size = static_cast<uint32_t>(key.size()), .tag = tag});
  bytes_ += key;
  slots_[at] = {.hash = hash, .entry = static_cast<uint32_t>(entries_.size())};
  return entries_.size() - 1;
}

void KeyIndex::rehash(size_t slot_count) {
  std::vector<Slot> slots(slot_count);
  const size_t mask = slot_count - 1;
  for (const Slot& slot : slots_) {
    if (slot.entry == 0) continue;
    size_t at = slot.hash & mask;
    while (slots[at].entry != 0) at = (at + 1) & mask;
    slots[at] = slot;
  }
  slots_ = std::move(slots);
}

}  // namespace sonde::output
