#pragma once

#include <string>
#include <vector>

#include "lower/core/emitter.h"

// Values in the probe's own memory.
//
// A large string, buffer or stack is *elastic*: it has a head and a tail. While its contents are short
// the head holds them, padded with zeros, and the tail is never touched or looked at. Otherwise all of
// it is valid and padded. So a value costs its length to copy, hash or send, and not its capacity.
namespace sonde::lower {

inline constexpr uint32_t kStringHead = 64;

// A string literal as far as its first NUL.
std::string visible_text(const Value& literal);

// The same type with each elastic part cut to its head.
Type short_type(types::TypeTable& table, Type type);
// Whether the value loses nothing when it is stored as short_type(`as`).
Word is_short(Emitter& e, const Value& value, Type as);

// What a store leaves in the tails of short values. Only keys need them to be zero.
enum class Tails : uint8_t { kUntouched, kZeroed };

Address make_slot(Emitter& e, std::string name, Type type, uint32_t header = 0);
// Prepares a slot that was made elsewhere to hold a value of this type.
void fit_slot(Emitter& e, Address slot, Type type);

// Writes a value as `type`: one that it joins into, or the short type of that. A scalar takes a word.
void store_value(Emitter& e, Address to, Type type, const Value& value, Tails tails = Tails::kUntouched);
void store_zero(Emitter& e, Address to, Type type);
// Reads what store_value wrote. The result may still refer to that memory.
Value load_value(Emitter& e, Address from, Type type);

// Marks a value as one that the script has, as opposed to the code around it.
void give_meaning(Emitter& e, const Value& value, mir::Meaning meaning);

// The value in a new slot of its own.
Value copy_value(Emitter& e, const Value& value, Type type);
// The value as Form::kMemory, copied only if it is not that already.
Value in_memory(Emitter& e, const Value& value);
// The value as it is now, whatever is assigned later.
Value detach(Emitter& e, const Value& value);

Value make_tuple(Emitter& e, std::vector<Value> parts);
Value make_record(Emitter& e, const std::vector<std::string>& names, std::vector<Value> parts);
Value part_of(Emitter& e, const Value& product, size_t index);
// The part of `product` that goes into field `index` of `type`: records match by name.
Value part_for(Emitter& e, const Value& product, Type type, size_t index);

// Of any size; large ones go through a helper to keep the code small.
void copy_bytes(Emitter& e, Address to, Address from, uint32_t size);
void zero_bytes(Emitter& e, Address to, uint32_t size);

// The word at `offset` of a string's head, or of all of a literal.
Word string_word(Emitter& e, const Value& string, uint32_t offset);

}  // namespace sonde::lower
