#include "lower/values/strings.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "arch/syscalls.h"
#include "builtins/families.h"
#include "lower/values/library.h"
#include "lower/values/memory.h"
#include "lower/values/rvalue.h"

namespace sonde::builtins {
namespace {

constexpr int kErrnoCount = 134;

// A string from anything that is or points to one.
Value text_of(const Call& call, size_t index) {
  Emitter& e = call.e;
  const auto longest = static_cast<uint32_t>(e.config().max_strlen);
  const Value& given = call[index];
  if (const std::optional<Value> text = lower::library_text(e, given)) return *text;
  if (given.is(Kind::kPointer)) return lower::read_string(e, lower::locate(e, given), longest, longest);
  if (given.is(Kind::kArray) && given.type->element->size == 1) {
    Value text = given;
    text.type = e.types.array(given.type->element, given.type->count, true);
    return lower::rvalue(e, text);
  }
  const Value value = lower::rvalue_as_string(e, given);
  if (value.is(Kind::kString) || value.is_unknown()) return value;
  return call.wrong_argument(index, "a string",
                             value.is(Kind::kInteger) ? "if that is an address, use str(...)" : "");
}

Value lower_str(Call& call) {
  Emitter& e = call.e;
  auto capacity = static_cast<uint32_t>(e.config().max_strlen);
  Word limit = capacity;
  if (call.size() > 1) {
    const Word length = call[1].word;
    if (length.is_constant() && call[1].type->is_signed && length.signed_value() < 0) {
      return call.wrong_argument(1, "a length that is not negative");
    }
    limit = e.at_most(e.select(length, e.subtract(length, 1), 0), capacity);
    if (limit.is_constant()) capacity = std::min<uint32_t>(limit.value() + 1, capacity);
  }
  if (const std::optional<Value> text = lower::library_text(e, call[0], capacity, limit)) return *text;
  if (call[0].type->adapter.is_interface()) return lower::as_shown(e, call[0]);
  if (call[0].is(Form::kWord)) return lower::read_string(e, lower::locate(e, call[0]), capacity, limit);
  const Value text = text_of(call, 0);
  if (text.is_unknown()) return text;
  const bool is_whole_parameter = call[0].is(Form::kParameter) && call.size() == 1;
  if (is_whole_parameter) return text;
  return with_own_text(lower::resize_string(e, text, capacity, limit), is_own(text) && limit.is_constant());
}

template <Value (*kLower)(Call&, const Value&, const Value&)>
Value with_two_strings(Call& call) {
  const Value first = text_of(call, 0);
  const Value second = text_of(call, 1);
  return first.is_unknown() || second.is_unknown() ? call.e.unknown() : kLower(call, first, second);
}

Value lower_strncmp(Call& call, const Value& a, const Value& b) {
  return call.e.signed_value(call.e.equal(lower::equal_prefixes(call.e, a, b, call[2].word), 0));
}

Value lower_strstr(Call& call, const Value& haystack, const Value& needle) {
  return call.e.signed_value(lower::find_in_string(call.e, haystack, needle));
}

Value lower_strcontains(Call& call, const Value& haystack, const Value& needle) {
  return call.e.boolean(call.e.not_equal(lower::find_in_string(call.e, haystack, needle), -1));
}

Value lower_str_concat(Call& call, const Value& first, const Value& second) {
  return with_own_text(lower::concatenate(call.e, first, second), is_own(first) && is_own(second));
}

Value lower_strlen(Call& call) {
  const Value text = text_of(call, 0);
  return text.is_unknown() ? text : call.e.unsigned_value(lower::string_length(call.e, text));
}

Value lower_strcap(Call& call) {
  if (call[0].is(Kind::kString) || call[0].is(Kind::kArray)) return call.e.signed_value(call[0].type->count);
  return lower_strlen(call);
}

std::vector<std::string> names_up_to(int count, const char* (*name_of)(int)) {
  std::vector<std::string> names;
  for (int number = 0; number < count; ++number) {
    const char* name = name_of(number);
    names.emplace_back(name != nullptr ? name : "");
  }
  return names;
}

Word errno_of(const Call& call) {
  Emitter& e = call.e;
  const Word number = e.extend(call[0].word, 4, true);
  return e.select(e.is_negative(number), e.subtract(0, number), number);
}

Value lower_strerror(Call& call) {
  return lower::name_from_table(call.e, "strerror", names_up_to(kErrnoCount, strerrordesc_np), errno_of(call),
                                "Unknown error");
}

Value lower_errname(Call& call) {
  return lower::name_from_table(call.e, "errname", arch::error_names(), errno_of(call), "UNKNOWN");
}

Value lower_signal_name(Call& call) {
  std::vector<std::string> names = names_up_to(NSIG, sigdescr_np);
  names[0] = "Unknown signal 0";
  return lower::name_from_table(call.e, "signal_name", names, call[0].word, "N/A");
}

Value lower_syscall_name(Call& call) {
  return lower::name_from_table(call.e, "syscall_name", arch::syscall_names(), call[0].word,
                                "Unknown syscall");
}

}  // namespace

Family string_family() {
  const auto text = [](std::string_view name) { return param::required(name, Accepts::kUnread); };
  const Parameter number = param::required("n", Accepts::kInteger);
  return {
      "Strings",
      {
          {.name = "str",
           .parameters = {text("address"), param::optional("length", Accepts::kInteger)},
           .result = "string",
           .flags = kPure,
           .help =
               "The text at an address: at most `max_strlen` bytes, or `length` with its terminator. If it "
               "cannot be read, it is empty and the failure is counted. It also takes a string of C++, Rust "
               "or Go.",
           .lower = lower_str},
          {.name = "str_concat",
           .parameters = {text("a"), text("b")},
           .result = "string",
           .flags = kPure,
           .help = "One string after the other, cut as by `str` if they exceed `max_strlen`.",
           .lower = with_two_strings<lower_str_concat>},
          {.name = "strlen",
           .parameters = {text("text")},
           .result = "uint64",
           .flags = kPure,
           .help = "The length in bytes.",
           .lower = lower_strlen},
          {.name = "strcap",
           .parameters = {text("text")},
           .result = "int64",
           .flags = kPure,
           .help = "The capacity of a string or array.",
           .lower = lower_strcap},
          {.name = "strncmp",
           .parameters = {text("a"), text("b"), number},
           .result = "int64",
           .flags = kPure,
           .help = "0 if the first `n` characters are the same, otherwise 1.",
           .lower = with_two_strings<lower_strncmp>},
          {.name = "strstr",
           .parameters = {text("text"), text("part")},
           .result = "int64",
           .flags = kPure,
           .help = "The index of the first occurrence, or -1.",
           .lower = with_two_strings<lower_strstr>},
          {.name = "strcontains",
           .parameters = {text("text"), text("part")},
           .result = "bool",
           .flags = kPure,
           .help = "Whether `part` occurs in `text`.",
           .lower = with_two_strings<lower_strcontains>},
          {.name = "default_str_length",
           .result = "integer",
           .flags = kPure,
           .help = "The setting `max_strlen`.",
           .lower = [](Call& call) { return call.e.literal(call.e.config().max_strlen); }},
          {.name = "strerror",
           .parameters = {number},
           .result = "string",
           .flags = kPure,
           .help = "The description of an errno.",
           .lower = lower_strerror},
          {.name = "errname",
           .parameters = {number},
           .result = "string",
           .flags = kPure | kExtension,
           .help = "The name of an errno, whatever its sign: `ENOENT` for 2 and -2.",
           .lower = lower_errname},
          {.name = "signal_name",
           .parameters = {number},
           .result = "string",
           .flags = kPure,
           .help = "The description of a signal.",
           .lower = lower_signal_name},
          {.name = "syscall_name",
           .parameters = {number},
           .result = "string",
           .flags = kPure,
           .help = "The name of a system call.",
           .lower = lower_syscall_name},
      }};
}

}  // namespace sonde::builtins
