#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "base/source.h"

namespace sonde {

// A diagnostic that is complete without the script, so that the runtime can make one too.
struct Report {
  struct Note {
    Location location;
    std::string message;
  };

  Severity severity = Severity::kError;
  std::string_view tag;  // may be empty
  Location location;     // its file is empty if the report is about no place in the script
  std::string message;
  std::string help;
  std::vector<Note> notes;
};

Report resolve(const Diagnostic& diagnostic, const Sources& sources);

// For people: "stdin:1:9-12: ERROR: message [tag]", the source line, a caret, the notes and the help.
std::string render_text(const Report& report, bool colour);

// Only the source line, underlined as bpftrace does it.
std::string render_excerpt(const Location& location);
// For editors: one line of JSON, with its newline.
std::string render_json(const Report& report);

// Whether text for `fd` is coloured: on a terminal unless NO_COLOR is set, or as BPFTRACE_COLOR says.
bool wants_colour(int fd);

}  // namespace sonde
