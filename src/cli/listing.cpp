#include "cli/listing.h"

#include <sys/stat.h>

#include <unistd.h>
#include "artifact/bundle.h"
#include "ast/parse.h"
#include "base/file.h"
#include "base/report.h"
#include "cli/outputs.h"
#include "cli/script.h"
#include "cli/tool.h"
#include "providers/list.h"

namespace sonde::cli {
namespace {

bool names_a_script(const std::string& word) {
  struct stat status{};
  return word == "-" || word.ends_with(".bt") ||
         (stat(word.c_str(), &status) == 0 && S_ISREG(status.st_mode));
}

Result<std::vector<std::string>> attach_points_of(const Arguments& arguments) {
  const Script script = TRY(read_script(arguments));
  Sources sources;
  Diagnostics diagnostics;
  const auto parse = [&]() -> Result<ast::Program> {
    const uint32_t file = TRY(ast::add_script(sources, script.name, script.bytes, diagnostics));
    return ast::parse(sources, file, script.directory, diagnostics);
  };
  const Result<ast::Program> program = parse();
  print_diagnostics(arguments, diagnostics, sources);
  if (!program) return std::unexpected(program.error());
  TRY(check_outputs(arguments, imported_files(sources, &*program)));
  std::vector<std::string> texts;
  for (const ast::Probe& probe : program->probes) {
    for (const ast::AttachPoint& point : probe.attach_points) texts.push_back(point.text);
  }
  return texts;
}

}  // namespace

Result<std::string> list(const Arguments& arguments, host::Host& host) {
  artifact::Config config;
  TRY(artifact::apply_environment(config));
  const std::string search = arguments.file.value_or("");
  const bool is_script = arguments.program || names_a_script(search);
  const providers::Listing listing =
      TRY(is_script ? providers::list_attach_points(TRY(attach_points_of(arguments)), arguments.options,
                                                    config, host)
                    : providers::list(search, arguments.options, config, host));
  if (listing.text.empty() && arguments.options.warnings) {
    const Report report{.severity = Severity::kWarning,
                        .message = is_script ? "the script has no probe that can be listed here"
                                             : fmt::format("nothing matches '{}'", search),
                        .help = listing.hint};
    std::ignore = write_all(STDERR_FILENO, render_text(report, wants_colour(STDERR_FILENO)));
  }
  return listing.text;
}

std::string describe_machine_and_build(host::Host& host) {
  return providers::describe_machine(
      {fmt::format("version: v{}", version()), fmt::format("LLVM: {}", SONDE_LLVM_VERSION),
       fmt::format("bundle format: {}", artifact::kBundleVersion),
       fmt::format("control and metrics: {}", SONDE_HAS_CONTROL)},
      host);
}

}  // namespace sonde::cli
