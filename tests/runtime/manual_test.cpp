// The manual says what the programs do: the tutorial's commands run, and no option or tool goes unmentioned.

#include "harness/harness.h"

namespace sonde::test {
namespace {

struct Lesson {
  std::string number;
  std::string command;
  std::string pattern;
};

void PrintTo(const Lesson& lesson, std::ostream* stream) { *stream << lesson.number; }

std::string tutorial() { return contents(source_path("docs/tutorial.md")); }

std::vector<Lesson> lessons() {
  std::vector<Lesson> found;
  for (const Words& parts :
       find_all(tutorial(), R"(## (\d+)\..*\n\n```sh\n([^`]+)\n```\n<!-- prints: (.*) -->)")) {
    found.push_back({parts[0], parts[1], parts[2]});
  }
  return found;
}

class GuestTutorial : public testing::TestWithParam<Lesson> {};

TEST_P(GuestTutorial, PrintsWhatThePageSays) {
  const std::string activity = "cat /etc/passwd /no/such/file; sleep 0.1";
  const Lesson& lesson = GetParam();
  const Scratch directory;
  const Process background({"sh", "-c", "while :; do " + activity + "; done"});

  Process shell({"bash", "-c", lesson.command}, {.directory = directory.path()});
  const bool ends_by_itself = has_match(lesson.command, R"(exit\(\)|-lv |--for |\s-c )");
  if (!ends_by_itself && shell.wait_until_attached()) {
    run_shell(activity);
    shell.send(SIGINT);
  }
  const Outcome outcome = shell.finish();
  EXPECT_TRUE(printed_match(outcome, lesson.pattern)) << lesson.command;
}

INSTANTIATE_TEST_SUITE_P(, GuestTutorial, testing::ValuesIn(lessons()),
                         [](const auto& info) { return "Lesson" + info.param.number; });

TEST(Manual, EveryCommandOfTheTutorialIsRun) {
  EXPECT_EQ(lessons().size(), find_all(tutorial(), "```sh").size());
}

TEST(Manual, ManPagesNameEveryOption) {
  for (const std::string name : {"sonde", "sonde-run", "sondectl"}) {
    if (name == "sondectl" && !unmet("program:sondectl").empty()) continue;  // SONDE_WITH_CONTROL=OFF
    const Outcome help = run({program(name), "--help"});
    const std::string roff = contents(source_path("man/" + name + ".8"));
    const std::string page = replace_all(replace_all(roff, "\\-", "-"), "\\fB", "");
    const auto options = find_all(help.out + help.err, R"((?m)(?:^ +|, )(--?[A-Za-z][a-z-]*))");
    EXPECT_FALSE(options.empty()) << help;
    for (const Words& option : options) {
      EXPECT_TRUE(has_match(page, R"(\.TP\n.*(?<![\w-]))" + option[0] + R"((?![\w-]))"))
          << name << ".8 lacks " << option[0];
    }
  }
}

TEST(Manual, TheManPageNamesEveryConfigVariable) {
  const std::string language = contents(source_path("docs/language.md"));
  const size_t start = language.find("| Variable | Default |");
  const std::string table = language.substr(start, language.find("\n\n", start) - start);
  const std::string page = contents(source_path("man/sonde.8"));
  const auto names = find_all(table, R"((?m)(?:^\| |\G, )`(\w+)`)");
  EXPECT_GT(names.size(), 20);
  for (const Words& name : names) EXPECT_TRUE(page.contains(".BR " + name[0] + " ")) << name[0];
}

TEST(Manual, EveryToolIsListed) {
  const std::string page = contents(source_path("docs/tools.md"));
  Words listed;
  for (const Words& row : find_all(page, R"(\| `(\w+\.bt)` \|)"))
    listed.push_back(source_path("tools/" + row[0]));
  std::sort(listed.begin(), listed.end());
  EXPECT_EQ(listed, glob_paths(source_path("tools/*.bt")));
}

TEST(Manual, LinksLeadSomewhere) {
  for (const std::string& page : glob_paths(source_path("docs/*.md"))) {
    for (const Words& link : find_all(contents(page), R"(\]\(([\w./-]+\.[a-z]+)[#)])")) {
      EXPECT_FALSE(glob_paths(source_path("docs/" + link[0])).empty()) << page << " links to " << link[0];
    }
  }
}

}  // namespace
}  // namespace sonde::test
