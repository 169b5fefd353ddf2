#pragma once

#include <optional>
#include <string>

#include "lower/core/emitter.h"
#include "lower/values/fields.h"
#include "providers/provider.h"

// What a probe's context holds. In a span, `args` and argN are those of the entry.
namespace sonde::lower {

Value read_argument(Emitter& e, const providers::Argument& argument, OptionalField* optional = nullptr);
// In a span, as it was at the entry.
Value read_entry_argument(Emitter& e, const providers::Argument& argument);
const providers::Context& entry_context(const Emitter& e);

// Nothing if this probe has no such argument.
std::optional<Value> named_argument(Emitter& e, const std::string& name, OptionalField* optional = nullptr);
Word has_named_argument(Emitter& e, const std::string& name);
Value all_arguments(Emitter& e);

// Whether the probe has such an argument or local variable, but cannot read it.
bool is_unavailable(const Emitter& e, const Value& whole, const std::string& name);
Value named_local(Emitter& e, const std::string& name, OptionalField* optional);
Value all_locals(Emitter& e);

Value read_result(Emitter& e);
// The same value, unless it is the `retval` of a span and a plain number: then that with its declared type.
Value as_declared(Emitter& e, const Value& value);

}  // namespace sonde::lower
