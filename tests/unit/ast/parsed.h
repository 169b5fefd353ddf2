#pragma once

#include <string>
#include <string_view>

#include "ast/dump.h"
#include "ast/parse.h"

namespace sonde::ast {

// A script after the parser has seen it.
struct Parsed {
  explicit Parsed(std::string_view bytes, const std::string& directory = ".") {
    if (const Result<uint32_t> file = add_script(sources, "stdin", bytes, diagnostics)) {
      program = parse(sources, *file, directory, diagnostics);
    }
  }

  // The tag of each diagnostic, separated by spaces.
  [[nodiscard]] std::string tags() const {
    std::string text;
    for (const Diagnostic& each : diagnostics.all())
      text.append(text.empty() ? "" : " ").append(each.tag.name);
    return text;
  }
  [[nodiscard]] std::string tree() const { return program ? dump(*program, sources) : tags(); }

  Sources sources;
  Diagnostics diagnostics;
  Result<Program> program = diagnosed();
};

}  // namespace sonde::ast
