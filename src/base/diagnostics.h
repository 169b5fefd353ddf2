#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"

namespace sonde {

// The stable name of a kind of diagnostic. It is always written as a literal with the suffix _tag,
// so that a test can find every tag in the sources and demand a golden case for it.
struct Tag {
  std::string_view name;
};
consteval Tag operator""_tag(const char* name, size_t size) { return {std::string_view(name, size)}; }

enum class Severity : uint8_t { kWarning, kError };

struct Diagnostic {
  struct Note {
    SourceRange range;
    std::string message;
  };

  Severity severity = Severity::kError;
  Tag tag;
  SourceRange range;
  std::string message;
  std::string fix;  // what to write or do instead
  std::vector<Note> notes;

  Diagnostic& help(std::string text) {
    fix = std::move(text);
    return *this;
  }
  Diagnostic& note(SourceRange where, std::string text) {
    notes.push_back({.range = where, .message = std::move(text)});
    return *this;
  }
};

class Diagnostics {
 public:
  Diagnostic& error(Tag tag, SourceRange range, std::string message) {
    return add({.severity = Severity::kError, .tag = tag, .range = range, .message = std::move(message)});
  }
  Diagnostic& warning(Tag tag, SourceRange range, std::string message) {
    return add({.severity = Severity::kWarning, .tag = tag, .range = range, .message = std::move(message)});
  }
  Diagnostic& add(Diagnostic diagnostic) {
    errors_ += diagnostic.severity == Severity::kError ? 1 : 0;
    return all_.emplace_back(std::move(diagnostic));
  }

  [[nodiscard]] size_t error_count() const { return errors_; }
  [[nodiscard]] const std::deque<Diagnostic>& all() const { return all_; }

 private:
  std::deque<Diagnostic> all_;
  size_t errors_ = 0;
};

}  // namespace sonde
