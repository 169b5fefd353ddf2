#include "cli/outputs.h"

#include <unistd.h>

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace sonde::cli {
namespace {

struct NamedFile {
  std::string_view role;
  std::string path;
};

std::vector<NamedFile> outputs_of(const Arguments& arguments, const artifact::Artifact& artifact) {
  std::vector<NamedFile> outputs{{"-o", arguments.options.output_path},
                                 {"--aot", arguments.bundle_path},
                                 {"--emit-elf", arguments.elf_path}};
  if (!arguments.llvm_path.empty()) {
    outputs.push_back({"--emit-llvm", original_ir_path(arguments)});
    outputs.push_back({"--emit-llvm", optimized_ir_path(arguments)});
  }
  for (const artifact::Action& action : artifact.actions) {
    if (action.kind == artifact::Action::Kind::kPacket) outputs.push_back({"skboutput()", action.format});
  }
  std::erase_if(outputs, [](const NamedFile& output) { return output.path.empty(); });
  return outputs;
}

std::vector<NamedFile> inputs_of(const Arguments& arguments, std::span<const std::string> imports,
                                 const artifact::Artifact& artifact) {
  std::vector<NamedFile> inputs;
  if (arguments.file == "-") {
    inputs.push_back({"the input", path_of_descriptor(STDIN_FILENO)});
  } else if (arguments.file) {
    inputs.push_back({"the input", *arguments.file});
  }
  for (const std::string& path : imports) inputs.push_back({"the import", path});
  for (const std::string& path : arguments.options.includes) inputs.push_back({"the header", path});
  std::set<std::string_view> binaries;
  for (const artifact::Site& site : artifact.sites) {
    if (site.file.inode != 0 && binaries.insert(site.target).second)
      inputs.push_back({"the probed file", site.target});
  }
  return inputs;
}

}  // namespace

Result<> check_outputs(const Arguments& arguments, std::span<const std::string> imports,
                       const artifact::Artifact& artifact) {
  for (const NamedFile& output : outputs_of(arguments, artifact)) {
    // A terminal or a pipe may well be both.
    const std::optional<FileVersion> written = version_of(output.path);
    if (!written) continue;
    for (const NamedFile& input : inputs_of(arguments, imports, artifact)) {
      if (!version_of(input.path).value_or(FileVersion{}).is_of_same_file(*written)) continue;
      const std::string same = input.path == output.path ? "" : ", which is " + output.path;
      return std::unexpected(Error{
          .message = fmt::format("{} would overwrite {} {}{}", output.role, input.role, input.path, same),
          .help = "name another file for the output"});
    }
  }
  return {};
}

}  // namespace sonde::cli
