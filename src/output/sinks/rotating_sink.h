#pragma once

#include <optional>
#include <string>

#include "output/sinks/profile_sink.h"

namespace sonde::output {

// Writes each interval's profile to a file of its own, for --rotate. All else goes to `err` as text.
class RotatingSink : public TextSink {
 public:
  // Nothing is written to `out`, but it is made to fail when a file cannot be written.
  RotatingSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out,
               Writer& err);

  void begin_exit_maps() override {}
  void map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) override;
  void end_interval() override;
  Result<> finish() override;

 private:
  void begin_profile();
  Result<> write_profile();

  const Options& options_;
  Names& names_;
  Writer& status_;
  Writer bytes_;
  std::optional<ProfileSink> profile_;
  uint64_t named_time_ = 0;
  Result<> written_;
};

// Fails unless files can be made beside `path`.
Result<> check_rotation(const std::string& path);

}  // namespace sonde::output
