#include "cli/contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "output/print/buffer.h"
#include "output/print/text.h"
#include "runtime/relocate/parameters.h"

namespace sonde::cli {
namespace {

using Lines = std::vector<std::string>;

Lines probes_of(const artifact::Artifact& artifact, bool verbose) {
  Lines lines;
  std::set<std::pair<uint32_t, std::string>> seen;
  for (const artifact::Program& program : artifact.programs) {
    if (program.is_internal) continue;
    if (seen.emplace(program.location, program.name).second) lines.push_back(program.name);
    if (!verbose) continue;
    for (const uint32_t site : program.sites) lines.push_back("    " + artifact.sites[site].name);
  }
  return lines;
}

Lines maps_of(const artifact::Artifact& artifact) {
  Lines lines;
  for (const artifact::Map& map : artifact.maps) lines.push_back(map.name + (map.has_key ? "[...]" : ""));
  std::ranges::sort(lines);
  return lines;
}

Lines parameters_of(const artifact::Artifact& artifact) {
  std::set<std::pair<uint64_t, std::string_view>> used;
  for (const artifact::Constant& constant : artifact.constants) {
    if (constant.kind == artifact::Constant::Kind::kParameterInteger)
      used.emplace(constant.number, "a number");
    if (constant.kind == artifact::Constant::Kind::kParameterString)
      used.emplace(constant.number, "a string");
  }
  Lines lines;
  for (const auto& [number, kind] : used) lines.push_back(fmt::format("${}: {}", number, kind));
  return lines;
}

Lines options_of(const artifact::Artifact& artifact) {
  Lines lines;
  for (const artifact::Option& option : artifact.options) lines.push_back(runtime::describe_option(option));
  return lines;
}

Lines binaries_of(const artifact::Artifact& artifact) {
  std::set<std::string> lines;
  for (const artifact::Site& site : artifact.sites) {
    if (!site.build_id.empty()) lines.insert(fmt::format("{} (build {})", site.target, site.build_id));
  }
  return {lines.begin(), lines.end()};
}

}  // namespace

std::string describe_contents(const artifact::Artifact& artifact, bool verbose) {
  output::Buffer text;
  text.put(fmt::format("format: {}\narchitecture: {}\nneeds --unsafe: {}\n", artifact.bundle_version,
                       artifact.architecture, artifact.is_unsafe ? "yes" : "no"));
  const auto section = [&](std::string_view title, const Lines& lines) {
    if (!lines.empty()) text.put(fmt::format("{}:\n", title));
    for (const std::string& line : lines) {
      text.put("    ");
      output::put_escaped(text, line, "");
      text.put('\n');
    }
  };
  section("probes", probes_of(artifact, verbose));
  section("maps", maps_of(artifact));
  section("parameters", parameters_of(artifact));
  section("options", options_of(artifact));
  section("binaries", binaries_of(artifact));
  return text.str();
}

}  // namespace sonde::cli
