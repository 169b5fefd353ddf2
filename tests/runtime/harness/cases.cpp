#include "harness/cases.h"

#include <map>
#include <set>

#include "harness/harness.h"

namespace sonde::test {
namespace {

struct Case {
  std::string name;
  int line = 0;
  std::map<std::string, std::string> fields;
  std::string script;
  std::string expected;
};

std::vector<Case> parse_cases(std::string_view text) {
  std::vector<Case> cases;
  std::string* body = nullptr;
  int number = 0;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string_view line = text.substr(start, end - start);
    ++number;
    if (line.starts_with("=== ")) {
      cases.push_back({.name = std::string(line.substr(4)), .line = number});
      body = nullptr;
    } else if (cases.empty()) {
      continue;
    } else if (line == "--- script" || line == "--- stdout") {
      body = line == "--- script" ? &cases.back().script : &cases.back().expected;
    } else if (body != nullptr) {
      body->append(line).push_back('\n');
    } else if (const size_t colon = line.find(": "); !line.empty()) {
      cases.back().fields[std::string(line.substr(0, colon))] =
          line.substr(std::min(colon, line.size() - 2) + 2);
    }
  }
  return cases;
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string identifier_from(std::string_view words) {
  std::string name;
  for (const char c : words) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      name += c;
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  return name;
}

// {NAME} is the fixture of that name, and {source} the top of the repository.
std::string with_paths(std::string text) {
  static const Words fixtures = glob_paths(fixture("*"));
  for (const std::string& path : fixtures) text = replace_all(text, "{" + base_name(path) + "}", path);
  return replace_all(text, "{source}", source_path("."));
}

class CaseTest : public testing::Test {
 public:
  explicit CaseTest(Case test_case) : case_(std::move(test_case)) {}

  void TestBody() override {
    REQUIRE("root " + field("needs"));
    static const std::set<std::string> known = {"flags",  "params", "env",   "status", "tag",
                                                "stderr", "match",  "needs", "differs"};
    for (const auto& [name, value] : case_.fields)
      ASSERT_TRUE(known.contains(name)) << "unknown field " << name;
    ASSERT_EQ(field("status") == "error", !field("tag").empty())
        << "a case has a `tag:` if and only if it has `status: error`";

    const Outcome outcome = run_sonde(arguments(), {.env = shell_words(field("env"))});
    EXPECT_TRUE(status_is_right(outcome) && output_is_right(outcome) &&
                has_match(outcome.err, field("stderr")))
        << "--- script\n"
        << case_.script << "--- wanted status " << field("status", "0") << ", tag [" << field("tag")
        << "], stderr /" << field("stderr") << "/ and\n"
        << tidy(case_.expected) << "\n--- got" << outcome;
  }

 private:
  [[nodiscard]] std::string field(const std::string& name, const std::string& otherwise = "") const {
    const auto found = case_.fields.find(name);
    return found == case_.fields.end() ? otherwise : with_paths(found->second);
  }

  [[nodiscard]] Words arguments() const {
    Words words = shell_words("-q " + field("flags"));
    words.emplace_back("-e");
    words.push_back(with_paths(case_.script.substr(0, case_.script.find_last_not_of('\n') + 1)));
    for (const std::string& parameter : shell_words(field("params"))) words.push_back(parameter);
    return words;
  }

  [[nodiscard]] bool status_is_right(const Outcome& outcome) const {
    const std::string wanted = field("status", "0");
    if (wanted != "error") return std::to_string(outcome.status) == wanted;
    // The first error must be the one that the case is about.
    const std::vector<Words> errors = find_all(outcome.err, R"((?m)ERROR: .*?(?: \[([a-z0-9-]+)\])?$)");
    return refused(outcome, "") && !errors.empty() && errors[0] == Words{field("tag")};
  }

  [[nodiscard]] bool output_is_right(const Outcome& outcome) const {
    const std::string wanted = tidy(with_paths(case_.expected));
    return case_.fields.contains("match") ? matches(tidy(outcome.out), wanted) : tidy(outcome.out) == wanted;
  }

  Case case_;
};

}  // namespace

void register_cases() {
  for (const std::string& path : glob_paths(source_path("tests/runtime/cases/*.cases"))) {
    const std::string file = base_name(path);
    const std::string suite = "Cases/" + identifier_from(file.substr(0, file.rfind('.')));
    std::set<std::string> taken;
    for (const Case& test_case : parse_cases(contents(path))) {
      std::string name = identifier_from(test_case.name);
      while (!taken.insert(name).second) name += "_again";
      testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, path.c_str(), test_case.line,
                            [test_case]() -> testing::Test* { return new CaseTest(test_case); });
    }
  }
}

}  // namespace sonde::test
