#include "providers/shown_call.h"

namespace sonde::providers {
namespace {

using Form = artifact::ShownCall::Form;

Form form_of(const Argument& result) {
  const types::Type type = result.type;
  if (result.place.kind == Place::Kind::kUnavailable || !type->is_scalar() || type->is_float ||
      type->size > sizeof(uint64_t))
    return Form::kNothing;
  if (type->is(types::Kind::kPointer)) return Form::kPointer;
  if (type->is(types::Kind::kBool)) return Form::kBool;
  return type->is_signed ? Form::kSigned : Form::kUnsigned;
}

}  // namespace

artifact::ShownCall shown_call(const Match& match, const Context& context) {
  const artifact::Site& site = match.site;
  artifact::ShownCall shown{.name = match.span_kind == SpanKind::kFunction && !site.function_name().empty()
                                        ? site.function_name()
                                        : site.name.substr(site.name.rfind(':') + 1),
                            .may_be_error = !traits(match.hook).is(artifact::Mechanism::kUprobe)};
  if (match.span_kind == SpanKind::kOffCpu) shown.form = Form::kPreempted;
  if (!context.retval || context.is_in_copy || context.returns_nothing) return shown;
  if (context.has_registers && !context.declared_result) {
    shown.form = Form::kRegister;
    return shown;
  }
  const Argument& declared = context.declared_result ? *context.declared_result : *context.retval;
  const Argument& first = declared.parts.empty() ? declared : declared.parts.front();
  shown.form = form_of(first);
  if (shown.form != Form::kNothing) shown.size = static_cast<uint8_t>(first.type->size);
  return shown;
}

}  // namespace sonde::providers
