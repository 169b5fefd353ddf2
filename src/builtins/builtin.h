#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lower/core/emitter.h"

// The standard library. A builtin is one row: sema checks calls against it, the manual is generated from
// it, and "did you mean" searches it.
namespace sonde::builtins {

using lower::Address;
using lower::Cause;
using lower::Emitter;
using lower::Form;
using lower::Kind;
using lower::Space;
using lower::Type;
using lower::Value;
using lower::Word;

// What sema makes sure of before a builtin sees an argument.
enum class Accepts : uint8_t {
  kValue,
  kInteger,
  kAddress,  // an integer or a pointer
  kString,
  kConstantInteger,
  kConstantString,
  kUnread,    // a value, but C arrays and structs stay where they are, and parameters stay undecided
  kTypeOnly,  // checked but never run
  kMap,
  kMapOrValue,  // a map without a key stands for itself
  kVariable,
  kName,    // a bare word or a string, as Form::kKeyword
  kMember,  // names joined by dots, likewise
  kType,    // a type, or a value for the sake of its type
};

struct Parameter {
  std::string_view name;
  Accepts accepts = Accepts::kValue;
  bool is_optional = false;
  bool repeats = false;
  std::string_view advice;  // for an argument of the wrong kind, in place of the signature
};

namespace param {
constexpr Parameter required(std::string_view name, Accepts accepts) {
  return {.name = name, .accepts = accepts};
}
constexpr Parameter optional(std::string_view name, Accepts accepts) {
  return {.name = name, .accepts = accepts, .is_optional = true};
}
constexpr Parameter rest(std::string_view name, Accepts accepts) {
  return {.name = name, .accepts = accepts, .is_optional = true, .repeats = true};
}
}  // namespace param

// One call, with arguments that fit the parameters and have known types.
struct Call {
  Emitter& e;
  std::string_view name;  // as written: "arg3" for the row "argN"
  std::vector<Value> arguments;
  std::vector<SourceRange> ranges;  // of each argument in the script
  bool is_discarded = false;
  bool is_dead = false;  // in a branch that is known not to run

  const Value& operator[](size_t index) const { return arguments[index]; }
  [[nodiscard]] size_t size() const { return arguments.size(); }
  [[nodiscard]] Word word_or(size_t index, Word fallback) const {
    return index < size() ? arguments[index].word : fallback;
  }
  // These report an error and give the unknown value.
  [[nodiscard]] Value wrong_argument(size_t index, const std::string& wanted, std::string help = {}) const;
  [[nodiscard]] Value wrong_probe(std::string_view allowed) const;
};

enum Flag : uint16_t {
  kUnsafe = 1,            // needs --unsafe
  kExtension = 2,         // not in bpftrace, so the script's own #defines and enumerators come first
  kOfTask = 4,            // describes the current task: span:offcpu takes it as the thread leaves the CPU
  kPure = 8,              // pointless unless its result is used
  kIsStack = 16,          // with kOfTask: span:offcpu takes it then even if its arguments are expressions
  kSameThroughSpan = 32,  // a span may test it at both ends, and so spare other threads its entry
  kTestsField = 64,       // asks whether its first argument has the field that its second names
  kGivesWay = 128,    // as kExtension, for a name that bpftrace took after scripts had used it for their own
  kActsAtOnce = 256,  // on the trace or the current task, so it is not run for waits that have no event
};

// What the provider must describe for a probe that uses the builtin. See providers::Needs.
enum class Need : uint8_t {
  kNothing,
  kArguments,
  kNumberedArguments,
  kResult,
  kRecord,
  kRegisters,
  kLocals,
  kGoroutine,
  kShownResult
};

struct Builtin {
  std::string_view name;
  std::vector<Parameter> parameters;
  std::string_view result;  // for the manual; empty for none
  uint16_t flags = 0;
  Need need = Need::kNothing;
  std::vector<std::string_view> keywords;  // bare words that it takes as arguments
  std::string_view help;
  Value (*lower)(Call& call) = nullptr;

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
  // It may be written without parentheses.
  [[nodiscard]] bool can_stand_alone() const { return parameters.empty() || parameters[0].is_optional; }
  // A fact such as `pid` is never a header's macro, but an action such as `time` may well be.
  [[nodiscard]] bool hides_defines() const { return can_stand_alone() && has(kPure) && !gives_way(); }
  [[nodiscard]] bool gives_way() const { return has(kExtension) || has(kGivesWay); }
  [[nodiscard]] bool may_assign_variable() const;
};

struct Family {
  std::string_view title;
  std::vector<Builtin> builtins;
};

std::span<const Family> families();
const Builtin* find(std::string_view name);
// What to write for a name that comes from C, Python, the shell, DTrace or SystemTap. Empty for any other.
std::string_view translation(std::string_view name);
// "str(address[, length])"
std::string signature(const Builtin& builtin);
// The library's reference, in Markdown.
std::string reference();

}  // namespace sonde::builtins
