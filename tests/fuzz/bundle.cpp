// The bundle reader. Random bytes would seldom get far, so an input is also a list of edits to a good bundle.

#include "artifact/bundle.h"

#include "analyse.h"
#include "fuzz.h"

namespace sonde::fuzz {
namespace {

void check_bundle(std::string_view input) {
  static const std::string good = artifact::write_bundle(sample_artifact());
  std::ignore = artifact::read_bundle(input);
  std::ignore = artifact::read_bundle(artifact::seal_bundle(input));

  std::string payload = good.substr(artifact::kBundleHeaderBytes);
  const bool is_intact = input.size() < 3;
  for (; input.size() >= 3; input.remove_prefix(3)) {
    const size_t position = static_cast<uint8_t>(input[0]) | (static_cast<uint8_t>(input[1]) << 8);
    payload[position % payload.size()] = input[2];
  }
  const Result<artifact::Artifact> read = artifact::read_bundle(artifact::seal_bundle(payload));
  require(read || !is_intact, "a good bundle is read");
  require(!read || artifact::read_bundle(artifact::write_bundle(*read)), "what was read can be written");
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_bundle)
