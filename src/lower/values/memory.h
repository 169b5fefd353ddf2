#pragma once

#include <optional>

#include "lower/core/emitter.h"

// Reading traced memory. A read that fails gives zeros, and is counted.
namespace sonde::lower {

struct Pointer {
  Word address;
  Space space = Space::kUnknown;
  std::optional<EntryLink> entry;
};

// The same memory, further on.
Pointer advanced(Emitter& e, Pointer pointer, Word bytes);

// `size` must be a constant or have a bound that the verifier knows.
void read_memory(Emitter& e, Address to, Word size, Word from, Space space);
void read_memory(Emitter& e, Address to, Word size, Pointer from);
Word read_word(Emitter& e, Word from, Space space, uint32_t size = 8, bool is_signed = false);

// A string of `capacity` bytes that holds at most `limit` characters; `limit` is at most `capacity`.
Value read_string(Emitter& e, Pointer from, uint32_t capacity, Word limit);
// Reads at most `size` bytes with the NUL, pads nothing, and gives the number of bytes written.
Word read_string_bytes(Emitter& e, Address to, Word size, Pointer from);
// These count no failure. They give the bytes that could be read, with a string's NUL: 0 if it failed.
Word try_read_string(Emitter& e, Address to, uint32_t size, Pointer from);
Word try_read_pages(Emitter& e, Address to, uint32_t size, Pointer from);  // `size` is at most a page
// A value with a length in front: a buffer, or a tracepoint's record.
Value read_prefixed(Emitter& e, Type type, Pointer from, Word length);

// Where a value's bytes are: what a pointer or integer points to, or the value itself.
Pointer locate(Emitter& e, const Value& value);

// The `type` at an address: a scalar is read, and an array or struct stays where it is.
Value value_at(Emitter& e, Type type, Pointer at);

}  // namespace sonde::lower
