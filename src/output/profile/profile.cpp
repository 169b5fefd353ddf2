#include "output/profile/profile.h"

#include <algorithm>
#include <map>

namespace sonde::output {

uint32_t Profile::frame(Origin origin, std::string_view name, std::span<const host::SourceFrame> source) {
  std::string key(name);
  for (const host::SourceFrame& each : source)
    key += '\0' + each.inlined_function + '\0' + each.file + '\0' + std::to_string(each.line);
  const size_t frame = frames_.insert(static_cast<uint32_t>(origin), key);
  if (frame == sources_.size()) sources_.emplace_back(source.begin(), source.end());
  codes_.resize(sources_.size());
  return static_cast<uint32_t>(frame);
}

void Profile::place(uint32_t frame, Code code) {
  if (codes_[frame].file.empty()) codes_[frame] = std::move(code);
}

std::span<int64_t> Profile::weights_of(std::span<const uint32_t> stack) {
  const size_t sample = stacks_.insert(0, {reinterpret_cast<const char*>(stack.data()), stack.size_bytes()});
  weights_.resize(stacks_.size() * measures_.size());
  return std::span(weights_).subspan(sample * measures_.size(), measures_.size());
}

std::vector<uint32_t> Profile::stack(size_t sample) const {
  const std::string_view bytes = stacks_.key(sample);
  std::vector<uint32_t> frames(bytes.size() / sizeof(uint32_t));
  std::ranges::copy(bytes, reinterpret_cast<char*>(frames.data()));
  return frames;
}

int64_t Profile::main_weight(size_t sample) const {
  uint64_t weight = 0;
  for (size_t i = 0; i < measures_.size(); ++i) weight += measures_[i].is_main ? weights(sample)[i] : 0;
  return static_cast<int64_t>(weight);
}

void put_folded(Buffer& out, const Profile& profile) {
  std::map<std::string, uint64_t> lines;
  for (size_t sample = 0; sample < profile.size(); ++sample) {
    std::string line;
    for (const uint32_t frame : profile.stack(sample)) {
      if (!line.empty()) line += ';';
      // The format has no way to escape its separator.
      for (const char c : profile.name(frame)) line += c == ';' ? ':' : c;
    }
    lines[line] += profile.main_weight(sample);
  }
  for (const auto& [line, weight] : lines) {
    out.put(line);
    out.put(' ');
    out.put_integer(weight, true);
    out.put('\n');
  }
}

}  // namespace sonde::output
