#pragma once

#include <algorithm>

#include "harness/harness.h"

namespace sonde::test {

// "file:line" of the line that ends in this comment.
inline std::string place_in(const std::string& source, std::string_view comment) {
  const std::string text = contents(source);
  const size_t at = text.find(fmt::format("// {}\n", comment));
  EXPECT_NE(at, std::string::npos) << comment;
  return fmt::format("{}:{}", source, std::ranges::count(text.substr(0, at), '\n') + 1);
}

// Builds variants of a fixture as ./app in a directory of its own, and traces them there.
class Workshop : public testing::Test {
 protected:
  explicit Workshop(std::string_view name)
      : source(source_path(fmt::format("tests/runtime/fixtures/{}", name))) {}

  [[nodiscard]] std::string place(std::string_view comment) const { return place_in(source, comment); }

  [[nodiscard]] Outcome shell(const std::string& command) const {
    return run_shell(command, {.env = {"HOME=" + scratch.path(), "SOURCE=" + source, "CGO_ENABLED=0"},
                               .directory = scratch.path()});
  }

  [[nodiscard]] Outcome trace(const std::string& script, Words flags = {}) const {
    flags.insert(flags.end(), {"-c", "./app"});
    return run_script(script, flags, {.directory = scratch.path()});
  }

  const std::string source;
  const Scratch scratch;
};

}  // namespace sonde::test
