#pragma once

#include <optional>

#include "lower/core/emitter.h"

// The strings, containers and smart pointers of C++, Rust and Go: see types::Adapter. These functions take
// such an object or a pointer to one, and give nothing for any other value.
namespace sonde::lower {

// A string of `capacity` bytes with at most `limit` characters.
std::optional<Value> library_text(Emitter& e, const Value& value, uint32_t capacity, Word limit);
std::optional<Value> library_text(Emitter& e, const Value& value);
// Of a text in bytes, and of a sequence in elements.
std::optional<Value> library_length(Emitter& e, const Value& value);

// These take only the object itself.
bool has_elements(Type type);
Value library_element(Emitter& e, const Value& object, Word index);
// The pointer in a smart pointer.
std::optional<Value> owned_pointer(Emitter& e, const Value& object);
// That, or the word that is 0 in a nil interface.
std::optional<Value> nullable_word(Emitter& e, const Value& object);

// For printing: with each string and interface in it as text.
Value as_shown(Emitter& e, const Value& value);
// Stands in a record or a tuple for what cannot be read.
Value unavailable_part(Emitter& e);

}  // namespace sonde::lower
