#pragma once

#include <map>
#include <string>
#include <vector>

#include "output/profile/profile.h"
#include "output/sinks/text_sink.h"

namespace sonde::output {

// A map of numbers with a stack in its key.
bool is_profile(const artifact::Map& map);

// Collects the profiles among the maps and writes them as one at the end. All else goes to `err` as text.
class ProfileSink : public TextSink {
 public:
  ProfileSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out,
              Writer& err);

  void begin_exit_maps() override {}
  void map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) override;
  Result<> finish() override;

 private:
  // One map's share of the profile. Its rows are kept under the index of their stack, so that those of one
  // stack merge by the aggregation's own rule.
  struct Source {
    Source(const artifact::Map& map, size_t its_first_measure);

    size_t first_measure;
    artifact::Map by_stack;
    Snapshot total{by_stack};
    std::map<uint64_t, Snapshot>
        latest;  // of each recent generation, whose later prints replace its earlier ones
    uint64_t divisor = 0;
  };

  std::vector<uint32_t> stack_of(const artifact::Map& map, Value key);
  void add_frames(std::vector<uint32_t>& stack, Value value);
  void add_frame(std::vector<uint32_t>& stack, Profile::Origin origin, const StackFrame& added);
  uint32_t frame(Profile::Origin origin, std::string_view name);
  void add_to_profile(Source& source);

  Options options_;
  Writer* file_;
  Profile profile_;
  std::map<std::string, Source> sources_;
  KeyIndex stacks_;  // each is the bytes of its frames' numbers
  uint64_t start_;
};

}  // namespace sonde::output
