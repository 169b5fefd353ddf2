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
  void end_interval() override;
  Result<> finish() override;

 private:
  struct Sample {
    std::vector<uint32_t> stack;
    std::vector<int64_t> weights;
  };
  struct Source {
    size_t first_measure = 0;
    bool is_cleared = false;  // the script clears it, so each print has new counts, not a running total
    std::vector<Sample> latest;
  };

  std::vector<uint32_t> stack_of(const artifact::Map& map, Value key);
  void add_frames(std::vector<uint32_t>& stack, Value value);
  uint32_t frame(Profile::Origin origin, std::string_view name);
  void commit(Source& source);

  Options options_;
  Writer* file_;
  Profile profile_;
  std::map<std::string, Source> sources_;
  uint64_t start_;
};

}  // namespace sonde::output
