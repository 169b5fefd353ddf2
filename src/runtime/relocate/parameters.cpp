#include "runtime/relocate/parameters.h"

#include <algorithm>

#include "base/number.h"
#include "base/suggest.h"

namespace sonde::runtime {
namespace {

using artifact::Option;

std::string usage_of(const Option& option) {
  switch (option.kind) {
    case Option::Kind::kBool:
      return fmt::format("--{}{}", option.name, option.default_number != 0 ? "=true" : "");
    case Option::Kind::kSigned:
      return fmt::format("--{}={}", option.name, static_cast<int64_t>(option.default_number));
    case Option::Kind::kUnsigned:
      return fmt::format("--{}={}", option.name, option.default_number);
    case Option::Kind::kString:
      return fmt::format("--{}=\"{}\"", option.name, option.default_text);
  }
  return {};
}

std::string list_options(std::span<const Option> options) {
  if (options.empty()) return "the script has no options";
  std::string text = "the script's options, with their defaults:";
  for (const Option& option : options) text += "\n  " + describe_option(option);
  return text;
}

Error unknown_option(std::span<const Option> options, const std::string& name) {
  if (name == "help") return {.message = "--help does not run the script", .help = list_options(options)};
  std::vector<std::string> names;
  for (const Option& option : options) names.push_back("--" + option.name);
  const std::string guess = did_you_mean("--" + name, names);
  return {.message = fmt::format("the script has no option --{}", name),
          .help = guess.empty() ? list_options(options) : guess};
}

Result<OptionValue> parse_value(const Option& option, const std::optional<std::string>& text) {
  if (option.kind == Option::Kind::kBool) {
    if (!text || text == "true" || text == "1") return OptionValue{.number = 1};
    if (text == "false" || text == "0") return OptionValue{};
    return failure("--{} takes true, false, 1 or 0, not '{}'", option.name, *text);
  }
  if (!text) return failure("--{} needs a value, as in {}", option.name, usage_of(option));
  if (option.kind == Option::Kind::kString) return OptionValue{.text = *text};

  const std::optional<Number> number = parse_number(*text);
  if (!number) return failure("--{} takes an integer, not '{}'", option.name, *text);
  const bool fits = option.kind == Option::Kind::kUnsigned
                        ? !number->is_negative
                        : number->is_negative || static_cast<int64_t>(number->bits) >= 0;
  if (!fits) {
    return failure("--{} takes {} 64-bit integer, not {}", option.name,
                   option.kind == Option::Kind::kSigned ? "a signed" : "an unsigned", *text);
  }
  return OptionValue{.number = number->bits};
}

}  // namespace

Result<std::vector<OptionValue>> bind_options(std::span<const Option> options,
                                              std::span<const NamedParameter> given) {
  std::vector<OptionValue> values;
  for (const Option& option : options)
    values.push_back({.number = option.default_number, .text = option.default_text});
  for (const NamedParameter& parameter : given) {
    if (std::ranges::find(options, parameter.name, &Option::name) == options.end()) {
      return std::unexpected(unknown_option(options, parameter.name));
    }
    for (size_t i = 0; i < options.size(); ++i) {
      if (options[i].name == parameter.name) values[i] = TRY(parse_value(options[i], parameter.value));
    }
  }
  return values;
}

std::string describe_option(const Option& option) {
  return fmt::format("{}{}{}", usage_of(option), option.description.empty() ? "" : ": ", option.description);
}

}  // namespace sonde::runtime
