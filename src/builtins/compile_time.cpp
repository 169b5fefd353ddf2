#include <algorithm>

#include "base/format_spec.h"
#include "builtins/families.h"
#include "builtins/format.h"
#include "host/host.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

using artifact::Constant;
using artifact::Option;

constexpr uint32_t kShortestOptionString = 256;

std::string literal_text(const FormatPiece& piece, const Value& value) {
  if (value.is(Form::kText)) return value.text;
  if (piece.conversion == FormatPiece::Conversion::kHex) return fmt::format("{:x}", value.word.value());
  if (piece.conversion == FormatPiece::Conversion::kString && value.is(Kind::kBool))
    return value.word.is(0) ? "false" : "true";
  return value.type->is_signed ? std::to_string(value.word.signed_value())
                               : std::to_string(value.word.value());
}

void stop_compiling(const Call& call, std::string message) {
  if (!call.is_dead) call.e.error("script-failure"_tag, std::move(message));
}

Value lower_fail(Call& call) {
  const auto facts = call.e.with_facts_built_in();
  const std::optional<std::vector<Value>> values = format_arguments(call);
  if (!values) return call.e.nothing();
  std::string message;
  size_t next = 0;
  for (const FormatPiece& piece : parse_format(call[0].text).value_or(std::vector<FormatPiece>())) {
    message += piece.text;
    if (piece.conversion == FormatPiece::Conversion::kNone) continue;
    const Value& value = (*values)[next++];
    if (!value.is_constant() && !value.is(Form::kText)) return call.wrong_argument(next, "a constant");
    message += literal_text(piece, value);
  }
  stop_compiling(call, message);
  return call.e.nothing();
}

Value lower_static_assert(Call& call) {
  if (call[0].word.is(0)) stop_compiling(call, call[1].text);
  return call.e.nothing();
}

bool is_string(Type type) { return type->is(Kind::kString) || type->is_text; }

Value lower_assert_str(Call& call) {
  const Type type = call[0].type;
  const bool points_to_bytes =
      (type->is(Kind::kPointer) || type->is(Kind::kArray)) && type->element->size == 1;
  if (!is_string(type) && !points_to_bytes)
    stop_compiling(call, fmt::format("{} is not a string", describe(type)));
  return call.e.nothing();
}

std::optional<Option> option_of(const Call& call) {
  Option option{.name = call[0].text, .description = call.size() > 2 ? call[2].text : ""};
  if (call.size() == 1) return option;
  const Value& fallback = call[1];
  if (!fallback.is_constant() && !fallback.is(Form::kText)) return std::nullopt;
  option.default_number = fallback.word.value();
  option.default_text = fallback.is(Form::kText) ? fallback.text : "";
  if (fallback.is(Form::kText)) option.kind = Option::Kind::kString;
  if (fallback.is(Kind::kInteger))
    option.kind = fallback.type->is_signed ? Option::Kind::kSigned : Option::Kind::kUnsigned;
  return option;
}

Value lower_getopt(Call& call) {
  Emitter& e = call.e;
  const std::optional<Option> option = option_of(call);
  if (!option) return call.wrong_argument(1, "a literal number, string or bool");
  std::vector<Option>& options = e.unit.artifact.options;
  const auto known = std::ranges::find(options, option->name, &Option::name);
  const auto index = static_cast<uint64_t>(known - options.begin());
  if (known == options.end()) {
    options.push_back(*option);
  } else if (known->kind != option->kind || known->default_number != option->default_number ||
             known->default_text != option->default_text) {
    e.error("option-mismatch"_tag, fmt::format("the option '{}' has another default elsewhere", option->name))
        .help("give it one default, or wrap the getopt() in a macro");
    return e.unknown();
  }
  Constant constant{.kind = Constant::Kind::kOption, .number = index, .location = e.unit.location(e.range)};
  const std::string_view given = e.unit.settings.options.named_value(option->name);
  if (option->kind != Option::Kind::kString) {
    const Word word = e.late(constant);
    if (option->kind == Option::Kind::kBool) return e.boolean(word);
    // As in bpftrace, it is unsigned like its default, unless a negative value is or may be given.
    const bool is_negative = given.starts_with('-');
    const bool is_signed = !call[1].type->is_flexible || is_negative || e.is_portable();
    return option->kind == Option::Kind::kSigned && is_signed ? e.signed_value(word) : e.unsigned_value(word);
  }
  size_t longest = std::max(option->default_text.size(), given.size());
  if (e.is_portable())
    longest = std::max<size_t>({longest, kShortestOptionString, e.config().max_strlen - 1});
  const Type type = e.types.string(static_cast<uint32_t>(longest + 1));
  constant.size = type->size;
  return with_own_text(lower::copy_value(e, lower::memory_value(type, e.unit.constant(constant)), type));
}

Value lower_cgroupid(Call& call) {
  Emitter& e = call.e;
  if (e.is_portable())
    return e.unsigned_value(e.late({.kind = Constant::Kind::kCgroupId, .name = call[0].text}));
  const Result<uint64_t> id = e.unit.host.cgroup_id(call[0].text);
  if (id) return e.unsigned_value(*id);
  e.error("unknown-cgroup"_tag, call.ranges[0], id.error().message)
      .help("give a folder of the cgroup2 file system");
  return e.unknown();
}

Value lower_config(Call& call) {
  Emitter& e = call.e;
  std::vector<std::string> names;
  std::vector<Value> values;
  for (const auto& [name, value] : config_values(e.config())) {
    names.push_back(name);
    if (const auto* text = std::get_if<std::string>(&value)) {
      values.push_back(with_own_text(e.literal(*text)));
    } else {
      const auto* flag = std::get_if<bool>(&value);
      values.push_back(flag != nullptr ? e.boolean(*flag) : e.literal(std::get<uint64_t>(value)));
    }
  }
  return lower::make_record(e, names, std::move(values));
}

Value lower_kfunc_allowed(Call& call) {
  return call.e.boolean(call.e.hook().takes_kfuncs && call.e.unit.host.has_kfunc(call[0].text));
}

template <bool (*kTest)(const Value&)>
Builtin type_test(std::string_view name, std::string_view help) {
  return {.name = name,
          .parameters = {param::required("value", Accepts::kTypeOnly)},
          .result = "bool",
          .flags = kPure,
          .help = help,
          .lower = [](Call& call) { return call.e.boolean(kTest(call[0])); }};
}

bool tests_string(const Value& value) { return is_string(value.type); }
bool tests_integer(const Value& value) { return value.is(Kind::kInteger) || value.is(Kind::kEnum); }
bool tests_unsigned(const Value& value) { return tests_integer(value) && !value.type->is_signed; }
bool tests_pointer(const Value& value) { return value.is(Kind::kPointer); }
bool tests_array(const Value& value) { return value.is(Kind::kArray) && !value.type->is_text; }
bool tests_literal(const Value& value) { return value.is_constant() || value.is(Form::kText); }

}  // namespace

Family compile_time_family() {
  const auto text = [](std::string_view name) { return param::required(name, Accepts::kConstantString); };
  return {
      "Options and compile time",
      {
          {.name = "getopt",
           .parameters = {text("name"), param::optional("default", Accepts::kValue),
                          param::optional("description", Accepts::kConstantString)},
           .result = "as the default",
           .flags = kPure,
           .help = "The option `--name=value` after `--`. Without a default it is a flag.",
           .lower = lower_getopt},
          {.name = "config",
           .result = "record",
           .flags = kPure | kGivesWay,
           .help = "The settings that the script was compiled with, as in `config.max_strlen`.",
           .lower = lower_config},
          {.name = "cgroupid",
           .parameters = {text("path")},
           .result = "uint64",
           .flags = kPure,
           .help = "The id of the cgroup (v2) at a path.",
           .lower = lower_cgroupid},
          {.name = "fail",
           .parameters = {text("format"), param::rest("constant", Accepts::kUnread)},
           .help = "Refuses the script with this message, unless it is in a branch that is known not to run.",
           .lower = lower_fail},
          {.name = "static_assert",
           .parameters = {param::required("condition", Accepts::kConstantInteger), text("message")},
           .help = "Refuses the script unless the condition holds.",
           .lower = lower_static_assert},
          {.name = "assert_str",
           .parameters = {param::required("value", Accepts::kTypeOnly)},
           .help = "Refuses the script unless the value is a string or points to bytes.",
           .lower = lower_assert_str},
          type_test<tests_string>("is_str", "Whether the value is a string."),
          type_test<tests_integer>("is_integer", "Whether it is an integer."),
          type_test<tests_unsigned>("is_unsigned_integer", "Whether it is an unsigned integer."),
          type_test<tests_pointer>("is_ptr", "Whether it is a pointer."),
          type_test<tests_array>("is_array", "Whether it is an array."),
          type_test<tests_literal>("is_literal", "Whether it is known at compile time."),
          {.name = "kfunc_exist",
           .parameters = {text("name")},
           .result = "bool",
           .flags = kPure,
           .help = "Whether the kernel has this function.",
           .lower = [](Call& call) { return call.e.boolean(call.e.unit.host.has_kfunc(call[0].text)); }},
          {.name = "kfunc_allowed",
           .parameters = {text("name")},
           .result = "bool",
           .flags = kPure,
           .help = "Whether it does, and this probe is fentry, fexit or an iterator.",
           .lower = lower_kfunc_allowed},
      }};
}

}  // namespace sonde::builtins
