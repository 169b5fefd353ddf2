#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "artifact/map.h"
#include "mir/builder.h"
#include "types/type.h"

namespace sonde::providers {
struct Argument;
}

namespace sonde::lower {

using mir::Address;
using mir::Word;
using types::Kind;
using types::Space;
using types::Type;

struct Aggregator;
struct Inferred;
struct MapInfo;

// The way from a probe's context to a kernel object. Scripts see addresses as plain numbers, but some
// helpers want a pointer whose type the verifier has followed, so they walk this way again.
struct Provenance {
  struct Step {
    bool is_load = false;  // load the pointer at the offset, rather than only move there
    uint32_t offset = 0;
    std::optional<Address> relocated;  // an abi::FieldPlace that replaces `offset`
  };

  bool from_task = false;  // starts at the current task instead
  std::vector<Step> steps;
};

// The nearest struct with a name around a kernel struct without one: a bundle relocates from there.
struct Anchor {
  Word address;
  std::string type_name;
  std::string members;
};

// Ties an address to the argument of a span that it came from: see context/entry_memory.h.
struct EntryLink {
  uint32_t argument = 0;      // in SpanPair::pointers()
  uint8_t depth = 0;          // how many pointers have been followed from it
  uint8_t levels = 0;         // at a depth below this, memory is read as it was at the entry
  bool is_demanded = false;   // by at_entry(), so memory as it is at the return is no substitute
  bool is_in_struct = false;  // or in an array, whose text need not begin where the argument points

  bool operator==(const EntryLink&) const = default;
};

// What is known of a number only for the sake of warnings: see values/traps.h.
struct Hint {
  uint64_t time_reach = 0;  // for a time, a size that it is likely to grow to
  bool is_result = false;   // it is `retval`, perhaps as another type of 64 bits
};

// The result of an expression, in the cheapest form that it has so far.
struct Value {
  enum class Form : uint8_t {
    kNone,       // void, or of an unknown type
    kWord,       // a scalar in `word`, extended to 64 bits by its own sign
    kText,       // the string literal `text`
    kParts,      // a tuple or record that has not been laid out
    kMemory,     // at `address`, in the probe's own memory
    kRemote,     // a C array or struct at `word`, in traced memory that has not been read
    kParameter,  // $`parameter`, which its use makes a number or a string; `word` is an offset into it
    kArgs,       // `args` itself, or with `is_locals`, `locals`
    kKeyword,    // the bare word `text`, as an argument
    kMap,        // `map` itself, as an argument; `parts` has a key that was written in brackets
    kVariable,   // the variable `origin` at `address` itself, as an argument
    kAggregate,  // `column` of `word`, on its way into a map
  };

  Form form = Form::kNone;
  Type type = nullptr;
  Word word;
  Address address;
  Space space = Space::kUnknown;  // of kRemote
  uint32_t parameter = 0;
  bool is_literal = false;   // a number as written, or folded from such: it has the narrowest type
  bool is_borrowed = false;  // kMemory of a variable, which a later assignment changes
  bool is_locals = false;
  bool is_own_text = false;  // holds no text but the script's literals and parameters
  std::string text;          // for a field of args, its name
  std::vector<Value> parts;
  MapInfo* map = nullptr;
  Inferred* origin = nullptr;  // the variable or map that this is a plain read of
  std::optional<Word> length;  // of a tracepoint's dynamic array
  std::shared_ptr<const artifact::Column> column;
  const Aggregator* aggregator = nullptr;  // of `column`
  std::shared_ptr<const Provenance> provenance;
  std::shared_ptr<const Anchor> anchor;
  std::optional<EntryLink> entry;  // of an address in kWord, or of kRemote
  Hint hint;
  // The argument that a span has saved this from, or for `retval` the result as it is declared.
  const providers::Argument* argument = nullptr;

  [[nodiscard]] bool is(Kind kind) const { return type->kind == kind; }
  [[nodiscard]] bool is(Form wanted) const { return form == wanted; }
  [[nodiscard]] bool is_unknown() const { return is(Kind::kUnknown); }
  [[nodiscard]] bool is_constant() const { return is(Form::kWord) && word.is_constant(); }
};

using Form = Value::Form;

// Whether the traced system has no say in the text of a value, so that system() may take it for code.
inline bool is_own(const Value& value) {
  if (value.type->is_scalar()) return value.is_constant();
  // A number in a tuple is printed as digits, and is judged anew when it is taken out.
  const auto is_harmless = [](const Value& part) { return part.type->is_scalar() || is_own(part); };
  return value.is_own_text || (value.is(Form::kParts) && std::ranges::all_of(value.parts, is_harmless));
}

inline Value with_own_text(Value value, bool is_own_text = true) {
  value.is_own_text = is_own_text;
  return value;
}

inline Value scalar_value(Type type, Word word) { return {.form = Form::kWord, .type = type, .word = word}; }

inline Value memory_value(Type type, Address address) {
  return {.form = Form::kMemory, .type = type, .address = address};
}

inline Value remote_value(Type type, Word address, Space space) {
  return {.form = Form::kRemote, .type = type, .word = address, .space = space};
}

}  // namespace sonde::lower
