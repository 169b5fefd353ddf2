#include "cli/formatting.h"

#include "ast/format.h"
#include "ast/parse.h"
#include "base/file.h"
#include "cli/script.h"
#include "cli/tool.h"

namespace sonde::cli {
namespace {

struct Formatted {
  std::string name;
  std::string text;
  bool has_changed = false;  // in more than its encoding and line ends
};

Result<Formatted> format_script(const Arguments& arguments) {
  const Script script = TRY(read_script(arguments));
  Sources sources;
  Diagnostics diagnostics;
  const auto format = [&]() -> Result<Formatted> {
    const uint32_t file = TRY(ast::add_script(sources, script.name, script.bytes, diagnostics));
    const std::string text = TRY(ast::format(sources, file, diagnostics));
    return Formatted{.name = script.name, .text = text, .has_changed = text != sources.text(file)};
  };
  Result<Formatted> formatted = format();
  print_diagnostics(arguments, diagnostics, sources);
  return formatted;
}

// Gives a line for each that --check objects to.
Result<std::string> check_or_rewrite(const Arguments& arguments) {
  const Formatted formatted = TRY(format_script(arguments));
  if (!formatted.has_changed) return "";
  if (arguments.checks_format) return formatted.name + '\n';
  TRY(replace_file(formatted.name, formatted.text));
  return "";
}

}  // namespace

Result<int> format_scripts(const Arguments& arguments) {
  if (!arguments.checks_format && !arguments.in_place) {
    TRY(deliver(arguments, TRY(format_script(arguments)).text));
    return 0;
  }
  std::vector<Arguments> each(1, arguments);
  for (const std::string& file :
       arguments.program ? std::vector<std::string>() : arguments.options.parameters) {
    if (file == "-" && arguments.in_place) return failure("--in-place cannot rewrite standard input");
    each.emplace_back(arguments).file = file;
  }
  std::string untidy;
  bool has_failed = false;
  for (const Arguments& one : each) {
    const Result<std::string> line = check_or_rewrite(one);
    if (!line) print_error(line.error());
    has_failed |= !line;
    untidy += line.value_or("");
  }
  TRY(deliver(arguments, untidy));
  return has_failed || !untidy.empty() ? 1 : 0;
}

}  // namespace sonde::cli
