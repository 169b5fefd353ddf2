#include "cli/arguments.h"

#include <gmock/gmock.h>

#include "cli/flags.h"

namespace sonde::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Arguments parsed(const std::vector<std::string>& words) {
  Result<Arguments> arguments = parse_arguments(Tool::kSonde, words);
  EXPECT_TRUE(arguments) << arguments.error().message;
  return arguments.value_or(Arguments{});
}

std::string refusal(const std::vector<std::string>& words, Tool tool = Tool::kSonde) {
  const Result<Arguments> arguments = parse_arguments(tool, words);
  return arguments ? "accepted" : arguments.error().message + " | " + arguments.error().help;
}

TEST(Arguments, TheFirstWordIsTheScriptUnlessThereIsAProgram) {
  const Arguments with_file = parsed({"a.bt", "1", "-q", "two"});
  EXPECT_EQ(with_file.file, "a.bt");
  EXPECT_THAT(with_file.options.parameters, ElementsAre("1", "two"));
  EXPECT_TRUE(with_file.options.quiet);

  const Arguments with_program = parsed({"1", "-e", "begin {}"});
  EXPECT_FALSE(with_program.file);
  EXPECT_THAT(with_program.options.parameters, ElementsAre("1"));
}

TEST(Arguments, ADoubleDashBeginsTheScriptsOwnOptions) {
  const Arguments arguments = parsed({"a.bt", "p", "--", "--n=2=3", "-5", "--quiet", "--"});
  EXPECT_THAT(arguments.options.parameters, ElementsAre("p", "-5", "--"));
  ASSERT_EQ(arguments.options.named.size(), 2);
  EXPECT_EQ(arguments.options.named[0].name, "n");
  EXPECT_EQ(arguments.options.named[0].value, "2=3");
  EXPECT_FALSE(arguments.options.named[1].value);
  EXPECT_FALSE(arguments.options.quiet);
}

TEST(Arguments, TakesTheSpellingsOfGetopt) {
  const Arguments arguments = parsed({"-qvfjson", "--pid=12", "--out", "f", "-kk", "-I", "a", "-Ib", "-"});
  EXPECT_TRUE(arguments.options.quiet && arguments.options.verbose && arguments.options.all_warnings);
  EXPECT_EQ(arguments.options.format, Options::Format::kJson);
  EXPECT_EQ(arguments.options.pid, 12);
  EXPECT_EQ(arguments.options.output_path, "f");
  EXPECT_THAT(arguments.options.include_directories, ElementsAre("a", "b"));
  EXPECT_EQ(arguments.file, "-");
}

TEST(Arguments, ANewFlagTakesNoAbbreviationAway) {
  EXPECT_EQ(parsed({"--cont", "path", "a.bt"}).options.control_path, "path");
  EXPECT_EQ(parsed({"--conta", "id", "a.bt"}).options.container, "id");
}

TEST(Arguments, ACgroupIsChosenOnceAndWhenTheTraceRuns) {
  EXPECT_THAT(refusal({"--cgroup", "a", "--container", "b", "a.bt"}), HasSubstr("only one of"));
  EXPECT_THAT(refusal({"--cgroup", "a", "--aot", "b", "a.bt"}), HasSubstr("give it to sonde-run"));
}

TEST(Arguments, SplitsLists) {
  const Arguments arguments = parsed({"--debuginfo=a:b", "--debuginfo", "c", "-d", "ast,verifier"});
  EXPECT_THAT(arguments.host.debuginfo_directories, ElementsAre("a", "b", "c"));
  EXPECT_THAT(arguments.debug_stages, ElementsAre("ast", "verifier"));
  EXPECT_TRUE(arguments.options.debug_verifier);
}

TEST(Arguments, NamesTheFixForAMistake) {
  EXPECT_THAT(refusal({"--unsfe"}), HasSubstr("did you mean '--unsafe'?"));
  EXPECT_THAT(refusal({"-unsafe"}), HasSubstr("did you mean '--unsafe'?"));
  EXPECT_THAT(refusal({"a.bt", "--threshold=3"}), HasSubstr("-- --threshold=3"));
  EXPECT_THAT(refusal({"a.bt", "-3"}), HasSubstr("-- -3"));
  EXPECT_THAT(refusal({"-f", "jsn"}), HasSubstr("did you mean 'json'?"));
  EXPECT_THAT(refusal({"--fo"}), HasSubstr("could be --follow or --for"));
  EXPECT_THAT(refusal({"-e"}), HasSubstr("-e needs a value"));
  EXPECT_THAT(refusal({"--quiet=1"}), HasSubstr("takes no value"));
  EXPECT_THAT(refusal({"-e", "x"}, Tool::kRunner), HasSubstr("an option of the compiler"));
}

TEST(Arguments, RefusesWhatIsNoProcessId) {
  for (const char* pid : {"0", "-1", "12x", "1 2", "99999999999", "redis"}) {
    EXPECT_THAT(refusal({"-p", pid}), HasSubstr("takes one process id"));
  }
}

TEST(Arguments, RefusesFlagsThatContradictOrLackAnother) {
  EXPECT_THAT(refusal({"-c", "true", "-p", "1"}), HasSubstr("only one of -c and -p"));
  EXPECT_THAT(refusal({"--follow"}), HasSubstr("add -c"));
  EXPECT_THAT(refusal({"--top"}), HasSubstr("add --every"));
  EXPECT_THAT(refusal({"--timestamps"}), HasSubstr("goes with --every or with -f json"));
  EXPECT_THAT(refusal({"--rotate", "-f", "pprof", "-o", "p"}), HasSubstr("add --every"));
  EXPECT_THAT(refusal({"--rotate", "--every", "1s", "-o", "p"}), HasSubstr("add -f folded"));
  EXPECT_THAT(refusal({"--rotate", "--every", "1s", "-f", "pprof"}), HasSubstr("add -o FILE"));
  EXPECT_THAT(refusal({"--paused"}), HasSubstr("add --control"));
  EXPECT_THAT(refusal({"--check", "--info"}), HasSubstr("only one of"));
  EXPECT_THAT(refusal({"--aot", "b", "--every", "1s"}), HasSubstr("give it to sonde-run"));
}

TEST(Durations, HaveUnits) {
  EXPECT_EQ(parse_duration("10"), 10'000'000'000U);
  EXPECT_EQ(parse_duration("250ms"), 250'000'000U);
  EXPECT_EQ(parse_duration("1.5m"), 90'000'000'000U);
  for (const char* text : {"", "0", "-1s", "s", "1x", "1 s", "nan", "inf", "999999999d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Usage, ShowsEveryFlagOfItsProgramAndNoOther) {
  for (const Tool tool : {Tool::kSonde, Tool::kRunner}) {
    for (const Flag& flag : all_flags())
      EXPECT_EQ(usage(tool).contains(flag.help), flag.belongs_to(tool)) << flag.help;
  }
}

}  // namespace
}  // namespace sonde::cli
