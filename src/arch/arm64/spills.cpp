#include "arch/spills.h"

#include <algorithm>

#include "arch/arch.h"
#include "arch/arm64/encoding.h"
#include "base/bytes.h"

namespace sonde::arch {
namespace {

using Source = Spills::Source;

// Register 31 is the stack pointer as a base, and zero as a value.
class Tracer {
 public:
  Tracer() {
    for (uint32_t offset = 0; offset <= kStackPointer; offset += kWord)
      spills.registers[offset] = {.offset = offset};
  }

  bool step(const Encoding& code) {
    if (const std::optional<Encoding::Access> access = code.access()) return move_memory(code, *access);
    if (const std::optional<int64_t> addend = code.addend()) {
      set(code.rd(), plus(code.rn(), *addend));
    } else if (code.is_move() && code.rd() != Encoding::kStackOrZero) {
      set(code.rd(), value(code.rm(), code.bits(31, 1) != 0 ? kWord : kWord / 2));
    } else {
      return code.is_hint();
    }
    return true;
  }

  Spills spills;

 private:
  [[nodiscard]] std::optional<Source> get(uint32_t number) const {
    const auto found = spills.registers.find(number * kWord);
    return found != spills.registers.end() ? std::optional(found->second) : std::nullopt;
  }

  void set(uint32_t number, const std::optional<Source>& source) {
    spills.registers.erase(number * kWord);
    if (source) spills.registers.emplace(number * kWord, *source);
  }

  [[nodiscard]] std::optional<Source> value(uint32_t number, uint32_t size) const {
    std::optional<Source> source = number == Encoding::kStackOrZero ? std::nullopt : get(number);
    if (source) source->size = std::min(source->size, size);
    return source;
  }

  [[nodiscard]] std::optional<Source> plus(uint32_t number, int64_t addend) const {
    std::optional<Source> source = get(number);
    if (!source || source->is_loaded || source->size != kWord) return std::nullopt;
    source->addend += addend;
    return source;
  }

  bool move_memory(const Encoding& code, const Encoding::Access& access) {
    const std::optional<Source> first = plus(code.rn(), access.offset);
    const bool is_in_frame = first && first->offset == kStackPointer && first->addend < 0;
    if (!first || (!access.is_load && !is_in_frame)) return false;
    const std::optional<Source> base = plus(code.rn(), access.base_change);
    if (!access.is_vector) {
      move_one(code.rd(), *first, is_in_frame, access);
      if (access.second)
        move_one(*access.second, {first->offset, first->addend + access.size}, is_in_frame, access);
    }
    if (access.base_change != 0) set(code.rn(), base);
    return true;
  }

  void move_one(uint32_t number, Source address, bool is_in_frame, const Encoding::Access& access) {
    if (!access.is_load) {
      if (const std::optional<Source> stored = value(number, access.size))
        spills.slots.emplace(address.addend, *stored);
      return;
    }
    const auto slot = spills.slots.find(address.addend);
    std::optional<Source> loaded = Source{address.offset, address.addend, true, access.size};
    if (is_in_frame) loaded = slot != spills.slots.end() ? std::optional(slot->second) : std::nullopt;
    if (loaded) loaded->size = std::min(loaded->size, access.size);
    if (number != Encoding::kStackOrZero) set(number, loaded);
  }
};

}  // namespace

Spills trace_spills(std::string_view code) {
  Tracer tracer;
  while (tracer.spills.length + Encoding::kSize <= code.size() &&
         tracer.step(Encoding(code, tracer.spills.length)))
    tracer.spills.length += Encoding::kSize;
  return tracer.spills;
}

// The test loads a limit from the goroutine, and ends in a b.ls. A large frame takes a few instructions
// between.
uint32_t go_stack_check_size(std::string_view code) {
  constexpr uint32_t kLongest = 8 * Encoding::kSize;
  const std::optional<Encoding::Access> limit = Encoding(code).access();
  if (!limit || !limit->is_load || Encoding(code).rn() * kWord != kGoroutine) return 0;
  for (uint32_t at = 0; at < kLongest; at += Encoding::kSize) {
    if (Encoding(code, at).is(0xff00001f, 0x54000009)) return at + Encoding::kSize;
  }
  return 0;
}

}  // namespace sonde::arch
