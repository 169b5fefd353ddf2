#include "cli/help.h"

#include <fmt/format.h>

#include "base/directory.h"
#include "base/suggest.h"
#include "base/text.h"
#include "builtins/builtin.h"
#include "cli/arguments.h"
#include "host/sites/matcher.h"

namespace sonde::cli {
namespace {

constexpr size_t kColumns = 80;
constexpr std::string_view kIndent = "    ";

// These look like builtins, and are syntax.
struct Keyword {
  std::string_view name;
  std::string_view signature;
  std::string_view help;
};
constexpr auto kKeywords = std::to_array<Keyword>({
    {"sizeof", "sizeof(type or value) -> integer", "The size in bytes. A value is not evaluated."},
    {"offsetof", "offsetof(type or value, member) -> integer",
     "Where a member lies in its struct, in bytes."},
    {"typeof", "typeof(type or value)", "A type, for a cast, a `let` or the argument of a macro."},
    {"typeinfo", "typeinfo(type or value) -> record", "The names of a type, for `if comptime`."},
});

// The library's texts are Markdown, in which a link is "[text](target)".
std::string without_links(std::string_view markdown) {
  std::string text(markdown);
  for (size_t middle = 0; (middle = text.find("](")) != std::string::npos;) {
    text.erase(middle, text.find(')', middle) + 1 - middle);
    text.erase(text.rfind('[', middle), 1);
  }
  return text;
}

std::string paragraph(std::string_view words) {
  std::string text;
  std::string line(kIndent);
  for (const std::string_view word : split(words, ' ')) {
    if (line != kIndent && line.size() + 1 + word.size() > kColumns)
      text += std::exchange(line, kIndent) + '\n';
    line.append(line == kIndent ? "" : " ").append(word);
  }
  return text + line + '\n';
}

std::string explain_builtin(const builtins::Builtin& builtin) {
  std::string text = builtin.parameters.empty() ? std::string(builtin.name) : signature(builtin);
  if (!builtin.result.empty()) text += fmt::format(" -> {}", builtin.result);
  return text + '\n' +
         paragraph(without_links(builtin.help) +
                   (builtin.has(builtins::kUnsafe) ? " It needs --unsafe." : "") +
                   (builtin.has(builtins::kExtension) ? " bpftrace does not have it." : ""));
}

std::string explain_family(const sites::Family& family) {
  std::string text = fmt::format("{}\n{}{}", family.name, paragraph(family.summary),
                                 paragraph(fmt::format("Write {}", family.usage)));
  if (!family.aliases.empty())
    text += paragraph("Other names: " + comma_separated(split(family.aliases, ' ')));
  return text;
}

std::vector<std::string> names_in(const builtins::Family& family) {
  std::vector<std::string> names;
  for (const builtins::Builtin& builtin : family.builtins) names.emplace_back(builtin.name);
  return names;
}

std::string list_builtins() {
  std::string text;
  for (const builtins::Family& family : builtins::families())
    text += fmt::format("{}\n{}", family.title, paragraph(comma_separated(names_in(family))));
  return text;
}

std::string list_families() {
  std::string text;
  for (const sites::Family* family : sites::families())
    text += fmt::format("{}\n{}", family->name, paragraph(family->summary));
  return text;
}

std::unexpected<Error> unknown_topic(const std::string& topic) {
  std::vector<std::string> names;
  for (const builtins::Family& family : builtins::families())
    std::ranges::move(names_in(family), std::back_inserter(names));
  for (const sites::Family* family : sites::families()) names.emplace_back(family->name);
  for (const Keyword& keyword : kKeywords) names.emplace_back(keyword.name);
  std::string help(builtins::translation(topic));
  if (help.empty()) help = did_you_mean(topic, names);
  return std::unexpected(Error{.message = fmt::format("there is no builtin or probe type '{}'", topic),
                               .help = help.empty() ? "--help builtins and --help probes list them" : help});
}

}  // namespace

Result<std::string> explain(const std::string& topic) {
  if (topic == "builtins") return list_builtins();
  if (topic == "probes") return list_families();
  // As people may write them: "hist()" and "kprobe:vfs_read".
  const std::string name = topic.substr(0, topic.find_first_of("(:"));
  if (const builtins::Builtin* builtin =
          builtins::find(name.ends_with("argN") ? name.substr(0, name.size() - 1) + '0' : name))
    return explain_builtin(*builtin);
  if (const sites::Family* family = sites::find_family(name)) return explain_family(*family);
  if (const auto* keyword = std::ranges::find(kKeywords, name, &Keyword::name); keyword != kKeywords.end())
    return fmt::format("{}\n{}", keyword->signature, paragraph(keyword->help));
  // --help may have been added to a whole command line.
  if (topic == "-" || topic.ends_with(".bt") || is_regular_file(topic)) return usage(Tool::kSonde);
  return unknown_topic(topic);
}

}  // namespace sonde::cli
