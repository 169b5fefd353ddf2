#include "base/report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/json.h"
#include "base/utf8.h"

namespace sonde {
namespace {

// A longer line is cut down to the part around the start of the range.
constexpr size_t kWindowBytes = 160;
constexpr size_t kBytesBeforeSpan = 60;
// Messages quote names from the script, which may be of any length.
constexpr size_t kLongestMessage = 4000;

constexpr std::string_view kBold = "1";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kYellow = "1;33";
constexpr std::string_view kCyan = "1;36";

// Controls, and the marks that hide text or change its direction.
bool is_unprintable(char32_t c) {
  return c < ' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x200b && c <= 0x200f) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2060 && c <= 0x2069) || c == 0xfeff;
}

// An approximation of wcwidth that needs no locale.
size_t cells(char32_t c) {
  if ((c >= 0x300 && c <= 0x36f) || (c >= 0xfe00 && c <= 0xfe0f)) return 0;
  const bool is_wide = (c >= 0x1100 && c <= 0x115f) || (c >= 0x2e80 && c <= 0xa4cf) ||
                       (c >= 0xac00 && c <= 0xd7a3) || (c >= 0xf900 && c <= 0xfaff) ||
                       (c >= 0xff00 && c <= 0xff60) || (c >= 0x1f300 && c <= 0x1faff) ||
                       (c >= 0x20000 && c <= 0x3fffd);
  return is_wide ? 2 : 1;
}

// Appends `text` so that it is safe on a terminal, and returns the cells that it takes.
size_t append_visible(std::string& out, std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const CodePoint c = decode_utf8(text);
    if (c.value == '\n' || !is_unprintable(c.value)) {
      out += text.substr(0, c.size);
      width += cells(c.value);
    } else {
      std::string shown = "    ";
      if (c.size > 1) shown = fmt::format("<U+{:04X}>", static_cast<uint32_t>(c.value));
      if (c.size <= 1 && c.value != '\t') shown = fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
      out += shown;
      width += shown.size();
    }
    text.remove_prefix(std::max<size_t>(c.size, 1));
  }
  return width;
}

// The start of the character that holds the byte at `at`.
size_t character_start(std::string_view text, size_t at) {
  if (at >= text.size()) return text.size();
  for (int back = 0; back < 3 && at > 0 && (text[at] & 0xc0) == 0x80; ++back) --at;
  return at;
}

class TextWriter {
 public:
  explicit TextWriter(bool colour) : colour_(colour) {}

  void entry(const Location& location, std::string_view label, std::string_view style,
             std::string_view message, std::string_view tag) {
    if (!location.file.empty()) {
      paint(kBold,
            fmt::format("{}:{}:{}-{}:", location.file, location.line, location.column, location.end_column));
      out_ += ' ';
    }
    paint(style, label);
    out_ += ' ';
    append_visible(out_, message.substr(0, character_start(message, kLongestMessage)));
    if (message.size() > kLongestMessage) out_ += "...";
    if (!tag.empty()) out_ += fmt::format(" [{}]", tag);
    out_ += '\n';
    if (!location.text.empty()) excerpt(location, style);
  }

  std::string take() { return std::move(out_); }

  void excerpt(const Location& location, std::string_view style, const char* first_mark = "^") {
    const std::string_view line = location.text;
    const size_t begin = std::min<size_t>(std::max(location.column, 1U) - 1, line.size());
    const bool cuts_start = line.size() > kWindowBytes && begin > kBytesBeforeSpan;
    const size_t from = cuts_start ? character_start(line, begin - kBytesBeforeSpan) : 0;
    const size_t to = character_start(line, from + kWindowBytes);
    const size_t end = std::clamp<size_t>(std::max(location.end_column, 1U) - 1, begin, to);

    size_t indent = append_visible(out_, cuts_start ? "..." : "");
    indent += append_visible(out_, line.substr(from, begin - from));
    const size_t width = append_visible(out_, line.substr(begin, end - begin));
    append_visible(out_, line.substr(end, to - end));
    out_ += to < line.size() ? "...\n" : "\n";

    out_.append(indent, ' ');
    paint(style, std::string(first_mark).append(std::max<size_t>(width, 1) - 1, '~'));
    out_ += '\n';
  }

 private:
  void paint(std::string_view style, std::string_view text) {
    if (colour_) out_ += fmt::format("\033[{}m", style);
    append_visible(out_, text);
    if (colour_) out_ += "\033[0m";
  }

  bool colour_;
  std::string out_;
};

void append_message_and_place(std::string& out, std::string_view message, const Location& location) {
  out += R"("message": )";
  append_json_string(out, message);
  if (location.file.empty()) return;
  out += R"(, "file": )";
  append_json_string(out, location.file);
  out += fmt::format(R"(, "line": {}, "column": {}, "end_column": {})", location.line, location.column,
                     location.end_column);
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Report resolve(const Diagnostic& diagnostic, const Sources& sources) {
  Report report{.severity = diagnostic.severity,
                .tag = diagnostic.tag.name,
                .location = sources.locate(diagnostic.range),
                .message = diagnostic.message,
                .help = diagnostic.fix};
  for (const Diagnostic::Note& note : diagnostic.notes) {
    report.notes.push_back({.location = sources.locate(note.range), .message = note.message});
  }
  return report;
}

std::string render_text(const Report& report, bool colour) {
  TextWriter writer(colour);
  const bool is_error = report.severity == Severity::kError;
  writer.entry(report.location, is_error ? "ERROR:" : "WARNING:", is_error ? kRed : kYellow, report.message,
               report.tag);
  for (const Report::Note& note : report.notes) writer.entry(note.location, "note:", kCyan, note.message, "");
  if (!report.help.empty()) writer.entry({}, "help:", kCyan, report.help, "");
  return writer.take();
}

std::string render_excerpt(const Location& location) {
  TextWriter writer(false);
  if (!location.text.empty()) writer.excerpt(location, {}, "~");
  return writer.take();
}

std::string render_json(const Report& report) {
  std::string out = fmt::format(R"({{"type": "diagnostic", "severity": "{}", "tag": )",
                                report.severity == Severity::kError ? "error" : "warning");
  append_json_string(out, report.tag);
  out += ", ";
  append_message_and_place(out, report.message, report.location);
  if (!report.help.empty()) {
    out += R"(, "help": )";
    append_json_string(out, report.help);
  }
  out += R"(, "notes": [)";
  for (const Report::Note& note : report.notes) {
    out += &note == report.notes.data() ? "{" : ", {";
    append_message_and_place(out, note.message, note.location);
    out += '}';
  }
  out += "]}\n";
  return out;
}

bool wants_colour(int fd) {
  const std::string_view choice = environment("BPFTRACE_COLOR");
  if (choice == "always") return true;
  return choice != "never" && environment("NO_COLOR").empty() && environment("TERM") != "dumb" &&
         isatty(fd) == 1;
}

}  // namespace sonde
