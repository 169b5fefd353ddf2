#include "builtins/builtin.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/json.h"
#include "builtins/families.h"

namespace sonde::builtins {

Value Call::wrong_argument(size_t index, const std::string& wanted, std::string help) const {
  const Value& given = arguments[index];
  std::string found = given.is(Form::kKeyword) ? "'" + given.text + "'" : describe(given.type);
  if (given.is_constant() && given.is(Kind::kInteger)) found = std::to_string(given.word.signed_value());
  if (given.is(Form::kText)) {
    found.clear();
    append_json_string(found, given.text);
  }
  e.error("bad-argument"_tag, ranges[index], fmt::format("{}() needs {} here, not {}", name, wanted, found))
      .help(std::move(help));
  return e.unknown();
}

Value Call::wrong_probe(std::string_view allowed) const {
  e.error("wrong-probe"_tag, fmt::format("'{}' is not available in {}", name, e.program().name))
      .help(fmt::format("it works in {}", allowed));
  return e.unknown();
}

bool Builtin::may_assign_variable() const {
  return std::ranges::count(parameters, Accepts::kVariable, &Parameter::accepts) > 0;
}

std::span<const Family> families() {
  static const std::array kFamilies = {
      output_family(), aggregation_family(), map_family(),     probe_family(),   span_family(),
      task_family(),   machine_family(),     time_family(),    string_family(),  memory_family(),
      stack_family(),  tracepoint_family(),  network_family(), control_family(), compile_time_family(),
  };
  return kFamilies;
}

const Builtin* find(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const Builtin*> by_name;
    for (const Family& family : families()) {
      for (const Builtin& builtin : family.builtins) by_name.emplace(builtin.name, &builtin);
    }
    return by_name;
  }();
  // A row whose name ends in N stands for every number there.
  const size_t stem = name.find_last_not_of("0123456789") + 1;
  const bool is_numbered = stem < name.size() && name.size() - stem <= 2;
  if (name.ends_with('N')) return nullptr;
  const auto found = kByName.find(is_numbered ? std::string(name.substr(0, stem)) + 'N' : std::string(name));
  return found == kByName.end() ? nullptr : found->second;
}

std::string_view translation(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kTranslations{
      {"NULL", "write 0 for a null pointer"},
      {"null", "write 0 for a null pointer"},
      {"True", "write true"},
      {"False", "write false"},
      {"echo", "write print() or printf()"},
      {"puts", "write print() or printf()"},
      {"trace", "write print()"},
      {"sleep", "a probe cannot wait: do the rest in a probe such as interval:1s"},
      {"strcmp", "compare strings with =="},
      {"getpid", "write pid"},
      {"execname", "write comm"},
      {"timestamp", "write nsecs"},
      {"copyinstr", "write str()"},
      {"user_string", "write str()"},
      {"quantize", "write hist()"},
      {"lquantize", "write lhist()"},
      {"stack", "write kstack or ustack"}};
  const auto found = kTranslations.find(name);
  return found == kTranslations.end() ? "" : found->second;
}

std::string signature(const Builtin& builtin) {
  std::string text;
  for (const Parameter& parameter : builtin.parameters) {
    const std::string one =
        fmt::format("{}{}{}", text.empty() ? "" : ", ", parameter.name, parameter.repeats ? "..." : "");
    text += parameter.is_optional ? "[" + one + "]" : one;
  }
  return fmt::format("{}({})", builtin.name, text);
}

std::string reference() {
  std::string text =
      "# Library reference\n\n"
      "<!-- Generated from the table in src/builtins: SONDE_UPDATE=1 ctest --test-dir build -R BuiltinTable "
      "-->\n\n"
      "A builtin that needs no argument can be written with or without parentheses. *Unsafe* ones need\n"
      "`--unsafe`. *Extensions* are not in bpftrace, and give way to a script's own definitions.\n";
  for (const Family& family : families()) {
    text += fmt::format("\n## {}\n\n| builtin | result | meaning |\n|---|---|---|\n", family.title);
    for (const Builtin& builtin : family.builtins) {
      text += fmt::format("| `{}` | {} | {}{}{} |\n",
                          builtin.parameters.empty() ? std::string(builtin.name) : signature(builtin),
                          builtin.result, builtin.help, builtin.has(kUnsafe) ? " *Unsafe.*" : "",
                          builtin.has(kExtension) ? " *Extension.*" : "");
    }
  }
  return text;
}

}  // namespace sonde::builtins
