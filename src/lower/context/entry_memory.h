#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lower/core/emitter.h"
#include "lower/values/memory.h"

// A span's body runs at the return, when what an argument pointed to may be gone. So where the body reads
// through a pointer to const, the entry program copies that memory, and the read goes to the copy. Addresses
// keep their values, and carry an EntryLink. What the copy lacks, as when its page was not yet mapped at the
// entry, is read at the return.
namespace sonde::lower {

// As much of an array of strings as join() shows.
inline constexpr uint32_t kMostJoinedStrings = 128;
inline constexpr uint32_t kJoinedBytes = 8192;
// An argument's memory, and the strings that it points to.
inline constexpr uint8_t kDeepestEntryCopy = 2;

// Traced memory in a span's frame: the address that it had, its length, and its bytes.
struct EntryCopy {
  static constexpr int64_t kAddress = 0;
  static constexpr int64_t kLength = 8;
  static constexpr uint32_t kBytes = 16;

  Address at_entry;
  Address at_return;
  uint32_t capacity = 0;

  [[nodiscard]] uint32_t size() const { return kBytes + ((capacity + 7) & ~7U); }
};

// An argument of a span, and the copies that its body has needed so far.
struct EntryPointer {
  std::string name;
  Value value;  // in the entry program
  std::optional<EntryCopy> bytes;
  std::optional<EntryCopy> string;
  std::optional<EntryCopy> strings;  // its bytes are a copy of each string, one after another
};

// As at_entry(), and with a link if the value can be an address.
Value argument_at_entry(Emitter& e, const providers::Argument& argument,
                        const std::function<Value(Emitter&)>& compute);

inline bool is_read_at_entry(const std::optional<EntryLink>& link) {
  return link && link->depth < link->levels;
}
// The link of a pointer that is read through one with `link`.
std::optional<EntryLink> followed(std::optional<EntryLink> link);

// Where `size` bytes, or a string of at most that many with its NUL, are to be read. The result has no link.
Pointer source_of_bytes(Emitter& e, Pointer from, Word size);
Pointer source_of_string(Emitter& e, Pointer from, Word size);

}  // namespace sonde::lower
