#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// A range of bytes in one source file. File 0 stands for "no place in the script".
struct SourceRange {
  uint32_t file = 0;
  uint32_t begin = 0;
  uint32_t end = 0;

  [[nodiscard]] SourceRange through(SourceRange last) const {
    return {.file = file, .begin = begin, .end = last.end};
  }
  auto operator<=>(const SourceRange&) const = default;
};

// A range resolved for people, and complete without the file: run-time messages carry it.
struct Location {
  std::string file;  // "stdin" for -e and for standard input; empty for no place
  uint32_t line = 0;
  uint32_t column = 0;      // from 1, in bytes
  uint32_t end_column = 0;  // one past the last byte of the range on this line
  std::string text;         // the line itself
};

// Every text that the compiler has read. Texts never move, so views of them stay valid.
class Sources {
 public:
  uint32_t add(std::string name, std::string text);

  [[nodiscard]] uint32_t count() const { return static_cast<uint32_t>(files_.size()); }  // numbered from 1
  [[nodiscard]] std::string_view name(uint32_t file) const;
  [[nodiscard]] std::string_view text(uint32_t file) const;
  [[nodiscard]] std::string_view text(SourceRange range) const;
  // The text of a line longer than `longest_text` is left out.
  [[nodiscard]] Location locate(SourceRange range, size_t longest_text = std::string::npos) const;

 private:
  struct File {
    std::string name;
    std::string text;
    mutable std::vector<uint32_t> line_starts;  // built on first use
  };
  std::deque<File> files_;
};

}  // namespace sonde
