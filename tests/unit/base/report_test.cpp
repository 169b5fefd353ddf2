#include "base/report.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "base/fd.h"

namespace sonde {
namespace {

Report report_on(const std::string& text, std::string_view part) {
  Sources sources;
  const auto begin = static_cast<uint32_t>(text.find(part));
  const SourceRange range{
      .file = sources.add("stdin", text), .begin = begin, .end = begin + static_cast<uint32_t>(part.size())};
  return resolve({.tag = {"some-tag"}, .range = range, .message = "wrong"}, sources);
}

TEST(Report, ShowsPlaceLineCaretNotesAndHelp) {
  Report report = report_on("one\ntwo three\n", "three");
  report.notes.push_back({.location = report_on("one", "one").location, .message = "see"});
  report.help = "mend it";
  EXPECT_EQ(render_text(report, false), R"(stdin:2:5-10: ERROR: wrong [some-tag]
two three
    ^~~~~
stdin:1:1-4: note: see
one
^~~
help: mend it
)");
  EXPECT_EQ(render_json(report),
            R"({"type": "diagnostic", "severity": "error", "tag": "some-tag", "message": "wrong", )"
            R"("file": "stdin", "line": 2, "column": 5, "end_column": 10, "help": "mend it", "notes": [)"
            R"({"message": "see", "file": "stdin", "line": 1, "column": 1, "end_column": 4}]})"
            "\n");
}

TEST(Report, NeedsNoPlace) {
  EXPECT_EQ(render_text({.severity = Severity::kWarning, .message = "a\033[2J"}, false),
            "WARNING: a\\x1b[2J\n");
}

TEST(Report, AlignsTheCaretPastTabsWideCharactersAndControls) {
  EXPECT_THAT(render_text(report_on("\té日\x01 x", "x"), false),
              testing::EndsWith("    é日\\x01 x\n            ^\n"));
}

TEST(Report, CutsALongLineAroundTheSpan) {
  const std::string text =
      render_text(report_on(std::string(5000, 'a') + "XY" + std::string(5000, 'b'), "XY"), false);
  EXPECT_THAT(text, testing::EndsWith("\n..." + std::string(60, 'a') + "XY" + std::string(98, 'b') + "...\n" +
                                      std::string(63, ' ') + "^~\n"));
}

TEST(Report, ColoursOnlyATerminal) {
  const Fd terminal(posix_openpt(O_RDWR | O_NOCTTY));
  const Fd file(open("/dev/null", O_WRONLY));
  for (const char* name : {"NO_COLOR", "BPFTRACE_COLOR", "TERM"}) unsetenv(name);
  EXPECT_TRUE(wants_colour(terminal.get()));
  EXPECT_FALSE(wants_colour(file.get()));
  setenv("NO_COLOR", "1", 1);
  EXPECT_FALSE(wants_colour(terminal.get()));
  setenv("BPFTRACE_COLOR", "always", 1);
  EXPECT_TRUE(wants_colour(file.get()));
  EXPECT_THAT(render_text({.message = "x"}, true), testing::StartsWith("\033[1;31mERROR:\033[0m"));
}

}  // namespace
}  // namespace sonde
