#include "artifact/bundle.h"
#include "cli/contents.h"
#include "cli/outputs.h"
#include "cli/run.h"
#include "cli/tool.h"
#include "runtime/relocate/retarget.h"

namespace sonde::cli {
namespace {

Result<artifact::Artifact> load_bundle(const std::string& path) {
  const std::string bytes = TRY(read_input(path, artifact::kBundleHeaderBytes + artifact::kMaxBundleBytes));
  Result<artifact::Artifact> artifact = artifact::read_bundle(bytes);
  if (!artifact) artifact.error().message = fmt::format("{} {}", path, artifact.error().message);
  return artifact;
}

Result<int> run_bundle(Arguments& arguments) {
  const std::string path = arguments.file.value_or("-");
  artifact::Artifact artifact = TRY(load_bundle(path));
  if (arguments.task == Arguments::Task::kList) {
    TRY(check_outputs(arguments));
    TRY(deliver(arguments, describe_contents(artifact, arguments.options.verbose)));
    return 0;
  }
  if (artifact.is_unsafe && !arguments.options.unsafe) {
    return std::unexpected(Error{.message = path + " uses functions that can change the system",
                                 .help = "add --unsafe if you trust it"});
  }
  const std::unique_ptr<host::Host> host = host::make_system_host(arguments.host);
  TRY(runtime::retarget(artifact, arguments.options, *host));
  TRY(check_outputs(arguments, {}, artifact));
  arguments.options.title = path;
  return run(artifact, arguments, *host);
}

}  // namespace
}  // namespace sonde::cli

int main(int argc, char** argv) {
  return sonde::cli::run_tool(sonde::cli::Tool::kRunner, {argv, static_cast<size_t>(argc)},
                              sonde::cli::run_bundle);
}
