#pragma once

#include <optional>
#include <string>

#include "artifact/artifact.h"
#include "lower/core/emitter.h"
#include "lower/values/memory.h"

// Fields and elements of C types. In a bundle, those of the kernel are found on the target.
namespace sonde::lower {

// For a field that need not exist, as on the left of ??. Only a bundle uses it.
struct OptionalField {
  Type assumed_type = nullptr;  // for a field that only the target may have
  Word is_present = 1;          // becomes 0 on a target that lacks it
};

// `object` is a struct. Nothing if it has no such field.
std::optional<Value> struct_field(Emitter& e, const Value& object, const std::string& name,
                                  OptionalField* optional);
// Whether it has one: a constant, except in a bundle.
Word struct_has_field(Emitter& e, Type type, const std::string& name);
// Of an array or through a pointer.
Value element_at(Emitter& e, const Value& object, Word index);

Word size_of(Emitter& e, Type type);
// `members` are names joined by dots. Nothing, and an error, if there is no such member.
std::optional<Word> offset_of(Emitter& e, Type type, const std::string& members);
void report_unknown_field(Emitter& e, Type type, std::string_view name, SourceRange range);
// For the kernel's structs that builtins walk. An error if there is no such field.
Word kernel_offset(Emitter& e, const std::string& type_name, const std::string& members,
                   bool only_in_namespace = false);
// The same for a field that kernels have under different names.
Word kernel_offset_of_any(Emitter& e, const std::string& type_name, const std::vector<std::string>& names);

// Makes a bundle refuse a kernel on which a struct that is copied whole looks different.
void assume_layout(Emitter& e, Type type);

// What a field must be on the target for it to be read as `type`.
artifact::Constant field_constant(Emitter& e, artifact::Constant::Kind kind, const std::string& member,
                                  Type type);
// The field that the abi::FieldPlace at `place` describes.
Value relocated_field(Emitter& e, Pointer base, Address place, Type type, OptionalField* optional);
// `form` is that of its abi::FieldPlace.
void note_presence(Emitter& e, OptionalField* optional, Word form);

// The pointer as the verifier knows it, given to `use` if it is not null. False if the way to it is lost.
bool with_trusted_pointer(Emitter& e, const Value& value, const std::function<void(Word)>& use);

}  // namespace sonde::lower
