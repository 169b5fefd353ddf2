#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "host/binary/language.h"
#include "host/binary/source/source_frame.h"
#include "output/data/key_index.h"
#include "output/print/buffer.h"

namespace sonde::output {

// Weighted stacks, each stored once.
class Profile {
 public:
  enum class Origin : uint8_t { kKey, kUser, kKernel };
  // One column of one map.
  struct Measure {
    std::string name;
    std::string unit;     // as pprof names it; empty if it is not known
    bool is_main = true;  // formats with one weight show each map's first column
  };

  // Where a frame was first seen.
  struct Code {
    host::Language language = host::Language::kC;
    std::string file;  // empty if it is in none
    std::string build_id;
    uint64_t address = 0;
  };

  explicit Profile(std::vector<Measure> measures) : measures_(std::move(measures)) {}

  // `name` has no NUL. Frames that differ in their source are kept apart, which only pprof shows.
  uint32_t frame(Origin origin, std::string_view name, std::span<const host::SourceFrame> source = {});
  void place(uint32_t frame, Code code);  // unless it has a place already
  void forget_unit(size_t measure) { measures_[measure].unit.clear(); }
  // The weights of a stack, given outermost first, for the caller to add to.
  std::span<int64_t> weights_of(std::span<const uint32_t> stack);

  [[nodiscard]] const std::vector<Measure>& measures() const { return measures_; }
  [[nodiscard]] size_t frame_count() const { return frames_.size(); }
  [[nodiscard]] std::string_view name(uint32_t frame) const {
    const std::string_view key = frames_.key(frame);
    return key.substr(0, key.find('\0'));
  }
  [[nodiscard]] const host::SourceFrames& source(uint32_t frame) const { return sources_[frame]; }
  [[nodiscard]] const Code& code(uint32_t frame) const { return codes_[frame]; }
  [[nodiscard]] Origin origin(uint32_t frame) const { return static_cast<Origin>(frames_.tag(frame)); }
  [[nodiscard]] size_t size() const { return stacks_.size(); }
  [[nodiscard]] std::vector<uint32_t> stack(size_t sample) const;
  [[nodiscard]] std::span<const int64_t> weights(size_t sample) const {
    return std::span(weights_).subspan(sample * measures_.size(), measures_.size());
  }
  [[nodiscard]] int64_t main_weight(size_t sample) const;

 private:
  std::vector<Measure> measures_;
  KeyIndex frames_;
  std::vector<host::SourceFrames> sources_;  // of each frame
  std::vector<Code> codes_;
  KeyIndex stacks_;
  std::vector<int64_t> weights_;
};

// What a profile is of. Times are in nanoseconds.
struct Recording {
  std::string script;
  std::string target;  // the command or process; empty for the whole machine
  uint64_t start = 0;  // since 1970
  uint64_t duration = 0;
  uint64_t period = 0;  // between samples, if that is all that its probes take
};

void put_folded(Buffer& out, const Profile& profile);
void put_flame_graph(Buffer& out, const Profile& profile, const Recording& recording);
Result<> put_pprof(Buffer& out, const Profile& profile, const Recording& recording);

}  // namespace sonde::output
