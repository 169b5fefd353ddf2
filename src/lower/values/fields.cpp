#include "lower/values/fields.h"

#include <linux/bpf.h>

#include <algorithm>
#include <cstddef>

#include "artifact/abi.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/host.h"
#include "lower/values/library.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using abi::FieldPlace;
using artifact::Constant;

bool is_relocated(const Emitter& e, Type type) {
  return e.is_portable() && type->is(Kind::kStruct) && type->origin == types::Origin::kKernel;
}

Address field_place(Emitter& e, const std::string& type_name, Constant constant) {
  constant.name = type_name;
  return e.unit.constant(std::move(constant));
}

void refuse_unnamed(Emitter& e) {
  e.error("cannot-relocate"_tag,
          "a bundle cannot find this kernel struct on another kernel, as it has no name")
      .help("reach the field through a struct that has a name");
}

std::shared_ptr<const Provenance> extend_way(const Value& object, Provenance::Step step) {
  if (!object.provenance) return nullptr;
  auto longer = std::make_shared<Provenance>(*object.provenance);
  longer->steps.push_back(step);
  return longer;
}

Value own_value_at(Emitter& e, const Value& object, Address address, Type type) {
  e.keep_in_frame(object.address);
  if (type->is_scalar())
    return scalar_value(type, e.load(address, std::min(type->size, 8U), type->is_signed));
  // A computed address cannot reach into a loop's callback, so such a part is copied to a slot.
  Value part = memory_value(type, address);
  part.is_borrowed = object.is_borrowed;
  return address.base == Address::Base::kSlot ? part : copy_value(e, part, type);
}

Value bitfield(Emitter& e, const Value& object, const types::Field& field) {
  const uint32_t end = field.bit_offset + field.bit_count;
  const Pointer base = locate(e, object);
  // In a packed struct it may reach into a ninth byte.
  const Address words = e.slot("bits", end > 64 ? 16 : 8);
  read_memory(e, words, (end + 7) / 8, advanced(e, base, field.offset));
  const Word top = end > 64 ? e.bit_or(e.shift_right(e.load(words), end - 64),
                                       e.shift_left(e.load(words + 8, 1), 128 - end))
                            : e.shift_left(e.load(words), 64 - end);
  return scalar_value(field.type, e.shift_right(top, 64 - field.bit_count, field.type->is_signed));
}

Value virtual_base_field(Emitter& e, const Value& object, types::Field field) {
  Pointer base = locate(e, object);
  for (const types::Field::Indirection& step : std::exchange(field.indirections, {})) {
    base = advanced(e, base, step.offset);
    const Word table = value_at(e, e.types.integer(8, false), base).word;
    base = advanced(e, base, read_word(e, e.subtract(table, step.slot), Space::kUser));
  }
  if (field.bit_count > 0) return bitfield(e, remote_value(object.type, base.address, base.space), field);
  return value_at(e, field.type, advanced(e, base, field.offset));
}

void check_variant(Emitter& e, const Value& object, const std::string& name) {
  const types::Field& tag = object.type->fields().front();
  if (name.empty() || !tag.type->is_integer()) return;
  const Word stored =
      e.extend(struct_field(e, object, "", nullptr).value_or(e.unknown()).word, tag.type->size, false);
  const auto& tags = object.type->enumerators;
  const bool has_own = std::ranges::count(tags, name, &artifact::Layout::Enumerator::name) != 0;
  Word is_other = 0;
  for (const artifact::Layout::Enumerator& each : tags) {
    const Word is_it = e.equal(stored, e.extend(each.value, tag.type->size, false));
    if (each.name == name) is_other = e.equal(is_it, 0);
    if (!has_own) is_other = e.bit_or(is_other, is_it);
  }
  e.when(is_other, [&] {
    e.count_loss(Cause::kWarning, fmt::format("the enum is not {}, so this is some other value", name));
  });
}

std::optional<Value> relocated_struct_field(Emitter& e, const Value& object, const std::string& name,
                                            OptionalField* optional) {
  const types::Field* field = object.type->field(name);
  const Type assumed = optional != nullptr ? optional->assumed_type : nullptr;
  const Type type = field != nullptr ? field->type : assumed;
  if (type == nullptr) return std::nullopt;
  Anchor anchor{.address = object.word, .type_name = object.type->name, .members = name};
  if (anchor.type_name.empty()) {
    if (!object.anchor) {
      refuse_unnamed(e);
      return e.unknown();
    }
    anchor = *object.anchor;
    anchor.members += "." + name;
  }
  const Address place =
      field_place(e, anchor.type_name, field_constant(e, Constant::Kind::kKernelField, anchor.members, type));
  Value value = relocated_field(e, {.address = anchor.address, .space = object.space, .entry = object.entry},
                                place, type, optional);
  if (!object.type->name.empty()) {
    value.provenance = extend_way(object, {.is_load = type->is(Kind::kPointer), .relocated = place});
  }
  if (type->is(Kind::kStruct)) value.anchor = std::make_shared<Anchor>(std::move(anchor));
  return value;
}

void assume_fields(Emitter& e, const std::string& root, const std::string& prefix, Type type, uint32_t base) {
  for (const types::Field& field : type->fields()) {
    if (field.name.empty()) continue;
    Constant constant = field_constant(e, Constant::Kind::kKernelField, prefix + field.name, field.type);
    constant.assumed = (uint64_t{base + field.offset} * 8) + field.bit_offset;
    field_place(e, root, std::move(constant));
    if (field.type->is(Kind::kStruct) && field.type->name.empty()) {
      assume_fields(e, root, prefix + field.name + ".", field.type, base + field.offset);
    } else {
      assume_layout(e, field.type);
    }
  }
}

}  // namespace

std::optional<Value> struct_field(Emitter& e, const Value& object, const std::string& name,
                                  OptionalField* optional) {
  if (object.is(Form::kRemote) && is_relocated(e, object.type))
    return relocated_struct_field(e, object, name, optional);
  const types::Field* field = object.type->field(name);
  if (field == nullptr) return std::nullopt;
  if (field->type->is(Kind::kUnavailable)) return unavailable_part(e);
  if (!field->indirections.empty()) return virtual_base_field(e, object, *field);
  if (object.type->is_variant) check_variant(e, object, name);
  if (field->bit_count > 0) return bitfield(e, object, *field);
  if (!object.is(Form::kRemote)) return own_value_at(e, object, object.address + field->offset, field->type);
  Value value = value_at(e, field->type, advanced(e, locate(e, object), field->offset));
  value.provenance =
      extend_way(object, {.is_load = field->type->is(Kind::kPointer), .offset = field->offset});
  return value;
}

Word struct_has_field(Emitter& e, Type type, const std::string& name) {
  const bool is_here = type->field(name) != nullptr;
  if (!is_relocated(e, type) || type->name.empty()) return is_here;
  Constant constant = field_constant(e, Constant::Kind::kKernelField, name, e.types.void_type());
  constant.required = false;
  if (e.facts().is_built_in)
    constant.assumed = is_here ? Constant::kAssumedPresent : Constant::kAssumedMissing;
  const Address place = field_place(e, type->name, std::move(constant));
  return e.facts().is_built_in ? Word(is_here)
                               : e.not_equal(e.load(place + offsetof(FieldPlace, form), 1), 0);
}

Value element_at(Emitter& e, const Value& object, Word index) {
  const Type element = types::defined(object.type->element);
  const uint32_t count = object.is(Kind::kArray) ? object.type->count : 0;
  if (count > 0 && !index.is_constant()) {
    e.when(e.less(count - 1, index),
           [&] { e.count_loss(Cause::kWarning, "index out of range; the last element is used"); });
    index = e.at_most(index, count - 1);
  }
  if (object.is(Form::kMemory)) {
    return own_value_at(e, object, e.indexed(object.address, e.multiply(index, element->size)), element);
  }
  const Pointer base = locate(e, object);
  const Word offset = index.is(0) ? Word(0) : e.multiply(index, size_of(e, element));
  Value value = value_at(e, element, advanced(e, base, offset));
  if (offset.is_constant()) {
    value.provenance = extend_way(
        object, {.is_load = element->is(Kind::kPointer), .offset = static_cast<uint32_t>(offset.value())});
  }
  return value;
}

Word size_of(Emitter& e, Type type) {
  if (type->is(Kind::kString) || type->is(Kind::kBuffer)) return type->count;
  if (type->is(Kind::kVoid)) return 1;
  type = types::defined(type);
  if (!is_relocated(e, type) || type->name.empty()) return type->size;
  Constant size{.kind = Constant::Kind::kKernelTypeSize, .name = type->name};
  if (e.facts().is_built_in) size.assumed = type->size;
  const Word late = e.late(std::move(size));
  return e.facts().is_built_in ? Word(type->size) : late;
}

void report_unknown_field(Emitter& e, Type type, std::string_view name, SourceRange range) {
  constexpr size_t kMostListedFields = 12;
  std::vector<std::string> names;
  for (const types::Field& field : type->fields()) {
    if (!field.name.empty()) names.push_back(field.name);
  }
  std::string help = did_you_mean(name, names);
  if (!type->is_complete) {
    help = "it is declared but not defined: define it, or #include its header";
  } else if (help.empty() && names.size() > kMostListedFields) {
    help = fmt::format("list its fields with `sonde -lv '{}'`", type->name);
  } else if (help.empty() && !names.empty()) {
    help = "its fields are " + comma_separated(names);
  }
  e.error("unknown-field"_tag, range, fmt::format("{} has no field '{}'", describe(type), name)).help(help);
}

std::optional<Word> offset_of(Emitter& e, Type type, const std::string& members) {
  uint32_t offset = 0;
  Type inner = type;
  for (const std::string_view name : split(members, '.')) {
    const types::Field* field = inner->field(name);
    if (field == nullptr) {
      report_unknown_field(e, inner, name, e.range);
      return std::nullopt;
    }
    if (!field->indirections.empty()) {
      e.error("unknown-field"_tag, fmt::format("'{}' is in a virtual base, whose offset varies", name));
      return std::nullopt;
    }
    offset += field->offset;
    inner = field->type;
  }
  if (!is_relocated(e, type)) return offset;
  if (type->name.empty()) refuse_unnamed(e);
  Constant constant = field_constant(e, Constant::Kind::kKernelField, members, e.types.void_type());
  if (e.facts().is_built_in) constant.assumed = uint64_t{offset} * 8;
  const Address place = field_place(e, type->name, std::move(constant));
  return e.facts().is_built_in ? Word(offset) : e.load(place, 4);
}

Word kernel_offset(Emitter& e, const std::string& type_name, const std::string& members,
                   bool only_in_namespace) {
  if (e.is_portable()) {
    Constant constant = field_constant(e, Constant::Kind::kKernelField, members, e.types.void_type());
    constant.required = true;
    constant.only_in_namespace = only_in_namespace;
    return e.load(field_place(e, type_name, std::move(constant)), 4);
  }
  Type type = e.unit.catalog.find_kernel_type(type_name);
  uint32_t offset = 0;
  for (size_t start = 0; start < members.size();) {
    const size_t end = std::min(members.find('.', start), members.size());
    const types::Field* field = type == nullptr ? nullptr : type->field(members.substr(start, end - start));
    if (field == nullptr) {
      e.error("kernel-types-missing"_tag, fmt::format("this needs the field '{}' of {}", members, type_name))
          .help(
              "it comes from the kernel's BTF: use a kernel with CONFIG_DEBUG_INFO_BTF, or set BPFTRACE_BTF");
      return 0;
    }
    offset += field->offset;
    type = field->type;
    start = end + 1;
  }
  return offset;
}

Word kernel_offset_of_any(Emitter& e, const std::string& type_name, const std::vector<std::string>& names) {
  if (!e.is_portable()) {
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
      return e.unit.host.kernel_field(type_name, name).has_value();
    });
    return kernel_offset(e, type_name, found != names.end() ? *found : names.front());
  }
  // One that is missing has the offset 0.
  Word offset = 0;
  for (const std::string& name : names) {
    Constant constant = field_constant(e, Constant::Kind::kKernelField, name, e.types.void_type());
    constant.required = false;
    offset = e.bit_or(offset, e.load(field_place(e, type_name, std::move(constant)), 4));
  }
  return offset;
}

void assume_layout(Emitter& e, Type type) {
  while (type->is(Kind::kArray)) type = type->element;
  if (!is_relocated(e, type)) return;
  if (type->name.empty()) {
    refuse_unnamed(e);
    return;
  }
  const auto facts = e.with_facts_built_in();
  size_of(e, type);
  assume_fields(e, type->name, "", type, 0);
}

Constant field_constant(Emitter& e, Constant::Kind kind, const std::string& member, Type type) {
  Constant constant{.kind = kind,
                    .size = sizeof(FieldPlace),
                    .member = member,
                    .required = !e.facts().may_be_missing,
                    .location = e.unit.location(e.range)};
  if (type->is_integer()) {
    constant.shape = type->is_signed ? Constant::Shape::kSigned : Constant::Shape::kUnsigned;
    constant.number = type->size;
  } else if (type->is(Kind::kPointer)) {
    constant.shape = Constant::Shape::kPointer;
  } else if (type->is(Kind::kString) || type->is_text) {
    constant.shape = Constant::Shape::kString;
    constant.number = type->count > 0 ? type->count : e.config().max_strlen;
  } else if (type->is(Kind::kArray) || type->is(Kind::kStruct)) {
    constant.shape = Constant::Shape::kAggregate;
    constant.number = type->is(Kind::kArray) && !type->element->is(Kind::kStruct) ? type->size : 0;
  }
  return constant;
}

void note_presence(Emitter& e, OptionalField* optional, Word form) {
  if (optional != nullptr) optional->is_present = e.bit_and(optional->is_present, e.not_equal(form, 0));
}

Value relocated_field(Emitter& e, Pointer base, Address place, Type type, OptionalField* optional) {
  const Word form = e.load(place + offsetof(FieldPlace, form), 1);
  const Word size = e.load(place + offsetof(FieldPlace, size), 4);
  const Pointer field = advanced(e, base, e.load(place, 4));
  note_presence(e, optional, form);
  if (type->is(Kind::kString)) {
    return read_string(e, field, type->count, e.at_most(size, type->count));
  }
  if (!type->is_scalar()) {
    Value remote = remote_value(type, field.address, field.space);
    remote.entry = field.entry;
    return remote;
  }
  const Address word = e.word_slot("field", 0);
  read_memory(e, word, e.at_most(size, 8), field);
  const auto shift = [&](size_t offset) {
    return e.bit_and(e.load(place + static_cast<int64_t>(offset), 1), 63);
  };
  const Word top = e.shift_left(e.load(word), shift(offsetof(FieldPlace, left_shift)));
  return scalar_value(type, e.shift_right(top, shift(offsetof(FieldPlace, right_shift)), type->is_signed));
}

bool with_trusted_pointer(Emitter& e, const Value& value, const std::function<void(Word)>& use) {
  if (!value.provenance) return false;
  const std::vector<Provenance::Step>& steps = value.provenance->steps;
  const std::function<void(Word, size_t)> walk = [&](Word pointer, size_t next) {
    if (next == steps.size()) {
      use(pointer);
      return;
    }
    const Provenance::Step& step = steps[next];
    const Address address = step.relocated ? Emitter::at(e.add(pointer, e.load(*step.relocated, 4)))
                                           : Emitter::at(pointer, step.offset);
    if (!step.is_load) {
      walk(e.pointer_to(address), next + 1);
      return;
    }
    const Word loaded = e.load(address);
    e.when(loaded, [&] { walk(loaded, next + 1); });
  };
  walk(value.provenance->from_task ? e.pure_helper(BPF_FUNC_get_current_task_btf) : e.context_pointer(), 0);
  return true;
}

}  // namespace sonde::lower
