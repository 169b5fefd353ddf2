#include <algorithm>

#include "artifact/value_abi.h"
#include "builtins/families.h"
#include "lower/context/arguments.h"
#include "lower/context/sites.h"
#include "lower/values/fields.h"
#include "lower/values/memory.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

using providers::Place;

constexpr uint32_t kLargestRecord = 2040;

Value lower_has_field(Call& call) {
  Emitter& e = call.e;
  const std::string& name = call[1].text;
  if (call[0].is_locals) return e.boolean(!lower::is_unavailable(e, call[0], name));
  if (call[0].is(Form::kArgs)) return e.boolean(lower::has_named_argument(e, name));
  const Type type = types::defined(call[0].is(Kind::kPointer) ? call[0].type->element : call[0].type);
  if (type->is(Kind::kRecord)) return e.boolean(type->field(name) != nullptr);
  if (type->is(Kind::kStruct)) return e.boolean(lower::struct_has_field(e, type, name));
  return call.wrong_argument(0, "args, a record, a struct or a pointer to one");
}

bool has_record(const Emitter& e) { return e.has_hook(artifact::Hook::kTracepoint) && e.span() == nullptr; }

// The record ends where its last dynamic array does. A bundle cannot know the target's fields, and
// takes as much as the kernel's buffer for the event is sure to hold.
Word record_length(Emitter& e) {
  if (e.is_portable()) return kLargestRecord;
  Word length = e.context->record_size;
  for (const providers::Argument& argument : e.context->args.value_or(std::vector<providers::Argument>())) {
    if (argument.place.kind != Place::Kind::kDataLoc && argument.place.kind != Place::Kind::kRelLoc) continue;
    const Value array = lower::read_argument(e, argument);
    const Word end = e.subtract(e.add(array.word, array.length.value_or(0)), e.scalar(e.context_pointer()));
    length = e.select(e.less(length, end), end, length);
  }
  return length;
}

Value lower_format(Call& call) {
  Emitter& e = call.e;
  if (!has_record(e)) return call.wrong_probe("tracepoint probes");
  if (!call[0].is(Form::kArgs)) return call.wrong_argument(0, "args");
  const Word length = record_length(e);
  const uint32_t capacity = length.is_constant() ? static_cast<uint32_t>(length.value()) : kLargestRecord;
  const lower::Pointer record{.address = e.scalar(e.context_pointer()), .space = Space::kKernel};
  const Value value = lower::read_prefixed(e, e.types.opaque(Kind::kTraceRecord, capacity), record, length);
  e.store(value.address + offsetof(abi::BufferHeader, site), lower::site_index(e), 4);
  // The kernel keeps a pointer in place of the record's common fields while a program runs.
  e.store(value.address + sizeof(abi::BufferHeader), 0);
  return value;
}

Value lower_symbolic(Call& call) {
  Emitter& e = call.e;
  if (!has_record(e)) return call.wrong_probe("tracepoint probes");
  if (call[0].text.empty()) return call.wrong_argument(0, "a field of args", "write symbolic(args.NAME)");
  const Type type = e.types.opaque(Kind::kSymbolicField);
  const Address field = lower::make_slot(e, "symbolic", type);
  e.store(field, e.bit_or(e.shift_left(lower::site_index(e), 32), e.unit.text(call[0].text)));
  e.store(field + offsetof(abi::DescribedNumber, number), call[0].word);
  return lower::memory_value(type, field);
}

}  // namespace

Family tracepoint_family() {
  return {"Tracepoints across kernels",
          {
              {.name = "has_field",
               .parameters = {param::required("object", Accepts::kTypeOnly),
                              param::required("name", Accepts::kName)},
               .result = "bool",
               .flags = kPure | kExtension | kTestsField,
               .help = "Whether `args`, a struct or a record has the field. It is known for each event when "
                       "the script "
                       "is compiled; see also `??`.",
               .lower = lower_has_field},
              {.name = "format",
               .parameters = {param::required("args", Accepts::kUnread)},
               .result = "printable",
               .flags = kPure | kExtension,
               .need = Need::kRecord,
               .help = "The event as the kernel's own trace prints it.",
               .lower = lower_format},
              {.name = "symbolic",
               .parameters = {param::required("args.field", Accepts::kInteger)},
               .result = "printable",
               .flags = kPure | kExtension,
               .need = Need::kRecord,
               .help = "The name, or the flag names, that the event's format gives to the field's value.",
               .lower = lower_symbolic},
          }};
}

}  // namespace sonde::builtins
