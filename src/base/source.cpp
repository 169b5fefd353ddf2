#include "base/source.h"

#include <algorithm>

namespace sonde {

uint32_t Sources::add(std::string name, std::string text) {
  files_.push_back({.name = std::move(name), .text = std::move(text)});
  return static_cast<uint32_t>(files_.size());
}

std::string_view Sources::name(uint32_t file) const { return files_.at(file - 1).name; }

std::string_view Sources::text(uint32_t file) const { return files_.at(file - 1).text; }

std::string_view Sources::text(SourceRange range) const {
  return range.file == 0 ? std::string_view() : text(range.file).substr(range.begin, range.end - range.begin);
}

Location Sources::locate(SourceRange range, size_t longest_text) const {
  if (range.file == 0) return {};
  const File& file = files_.at(range.file - 1);
  std::vector<uint32_t>& starts = file.line_starts;
  if (starts.empty()) {
    starts.push_back(0);
    for (uint32_t at = 0; at < file.text.size(); ++at) {
      if (file.text[at] == '\n') starts.push_back(at + 1);
    }
  }
  const auto next = std::ranges::upper_bound(starts, range.begin);
  const uint32_t start = *(next - 1);
  const uint32_t stop = next == starts.end() ? static_cast<uint32_t>(file.text.size()) : *next - 1;
  return {.file = file.name,
          .line = static_cast<uint32_t>(next - starts.begin()),
          .column = range.begin - start + 1,
          .end_column = std::max(std::min(range.end, stop), range.begin) - start + 1,
          .text = stop - start > longest_text ? "" : file.text.substr(start, stop - start)};
}

}  // namespace sonde
