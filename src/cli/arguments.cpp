#include "cli/arguments.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/suggest.h"
#include "cli/flags.h"

namespace sonde::cli {
namespace {

std::unexpected<Error> misuse(std::string message, std::string help = {}) {
  return std::unexpected(Error{.message = std::move(message), .help = std::move(help)});
}

// Reads words as GNU getopt does: flags anywhere before "--", letters run together, long names cut short.
class Parser {
 public:
  Parser(Tool tool, std::span<const std::string> words) : tool_(tool), words_(words) {}

  Result<Arguments> parse() {
    bool after_dashes = false;
    while (next_ < words_.size()) {
      const std::string& word = words_[next_++];
      if (word == "--" && !after_dashes) {
        after_dashes = true;
      } else if (word.starts_with("--") && word.size() > 2) {
        TRY(after_dashes ? named_parameter(word) : long_flag(word));
      } else if (word.starts_with('-') && word.size() > 1 && !after_dashes) {
        TRY(short_flags(word));
      } else {
        arguments_.options.parameters.push_back(word);
      }
    }
    std::vector<std::string>& parameters = arguments_.options.parameters;
    if (!arguments_.program && !parameters.empty()) {
      arguments_.file = parameters.front();
      parameters.erase(parameters.begin());
    }
    return std::move(arguments_);
  }

 private:
  static NamedParameter split_at_equals(const std::string& word) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) return {.name = word.substr(2)};
    return {.name = word.substr(2, equals - 2), .value = word.substr(equals + 1)};
  }

  Result<> named_parameter(const std::string& word) {
    arguments_.options.named.push_back(split_at_equals(word));
    return {};
  }

  Result<> apply(const Flag& flag, const std::string& spelling, std::optional<std::string> value) {
    if (!flag.belongs_to(tool_)) {
      return misuse(fmt::format("{} is an option of the compiler, sonde", spelling),
                    "sonde-run only runs bundles");
    }
    if (flag.value.empty() && value) return misuse(fmt::format("{} takes no value", spelling));
    if (!flag.value.empty() && !value && next_ < words_.size()) value = words_[next_++];
    if (!flag.value.empty() && (!value || (value->empty() && flag.letter != 'e'))) {
      return misuse(fmt::format("{} needs a value", spelling),
                    fmt::format("write {} {}", spelling, flag.value));
    }
    return flag.apply(arguments_, value.value_or(""));
  }

  [[nodiscard]] std::string suggestion(const std::string& spelling) const {
    std::vector<std::string> names;
    for (const Flag& flag : all_flags()) {
      if (!flag.name.empty() && flag.belongs_to(tool_)) names.push_back(fmt::format("--{}", flag.name));
    }
    return did_you_mean(spelling, names);
  }

  Result<> long_flag(const std::string& word) {
    const auto [name, value] = split_at_equals(word);
    const std::string spelling = "--" + name;
    std::vector<const Flag*> begun;
    for (const Flag& flag : all_flags()) {
      if (name.empty()) break;
      if (flag.name == name) return apply(flag, spelling, value);
      if (flag.name.starts_with(name) && flag.belongs_to(tool_)) begun.push_back(&flag);
    }
    // "--con" meant --control before there was a --container.
    if (begun.size() > 1) std::erase_if(begun, [](const Flag* flag) { return flag->name == "container"; });
    if (begun.size() == 1) return apply(*begun.front(), spelling, value);
    if (!begun.empty())
      return misuse(fmt::format("{} could be --{} or --{}", spelling, begun[0]->name, begun[1]->name));
    const std::string guess = suggestion(spelling);
    const std::string hint = fmt::format("an option of the script goes after a double dash: -- {}", word);
    return misuse("unknown option " + spelling, guess.empty() ? hint : guess);
  }

  Result<> short_flags(const std::string& word) {
    if (word[1] >= '0' && word[1] <= '9') {
      return misuse("unknown option " + word,
                    fmt::format("a negative parameter goes after a double dash: -- {}", word));
    }
    if (std::ranges::find(all_flags(), word.substr(1), &Flag::name) != all_flags().end()) {
      return misuse("unknown option " + word, fmt::format("did you mean '-{}'?", word));
    }
    for (size_t i = 1; i < word.size(); ++i) {
      const auto flag = std::ranges::find(all_flags(), word[i], &Flag::letter);
      const std::string spelling{'-', word[i]};
      if (flag == all_flags().end()) {
        return misuse("unknown option " + (i == 1 ? word : spelling),
                      fmt::format("{} --help lists them", name_of(tool_)));
      }
      if (!flag->value.empty() && i + 1 < word.size()) return apply(*flag, spelling, word.substr(i + 1));
      TRY(apply(*flag, spelling, std::nullopt));
    }
    return {};
  }

  Tool tool_;
  std::span<const std::string> words_;
  size_t next_ = 0;
  Arguments arguments_;
};

// These flags belong on the command line of sonde-options. With --aot they are refused, not silently dropped.
std::string_view first_run_time_flag(const Arguments& arguments) {
  const Options& options = arguments.options;
  if (options.command) return "-c";
  if (options.follow) return "--follow";
  if (!options.cgroup.empty()) return "--cgroup";
  if (!options.container.empty()) return "--container";
  if (options.duration_ns != 0) return "--for";
  if (options.every_ns != 0) return "--every";
  if (!options.control_path.empty()) return "--control";
  if (!options.metrics_address.empty()) return "--metrics";
  if (!options.output_path.empty()) return "-o";
  if (options.timestamps) return "--timestamps";
  if (options.rotate) return "--rotate";
  return {};
}

Result<> check_intervals(const Options& options) {
  if (options.top && options.every_ns == 0)
    return misuse("--top needs to know how often to redraw", "add --every 1s");
  if (options.top && options.format != Options::Format::kText)
    return misuse("--top draws text, so it cannot go with -f");
  if (options.timestamps && options.every_ns == 0 && options.format != Options::Format::kJson) {
    return misuse("--timestamps goes with --every or with -f json",
                  R"(a line of text gets its time from strftime("%H:%M:%S", nsecs))");
  }
  if (!options.rotate) return {};
  if (options.every_ns == 0)
    return misuse("--rotate needs to know how often to write a file", "add --every 60s");
  if (!options.writes_profile())
    return misuse("--rotate writes profiles", "add -f folded, -f pprof or -f flamegraph");
  if (options.output_path.empty() || options.output_path.ends_with('/'))
    return misuse("--rotate needs a name for its files", "add -o FILE: the time goes before its extension");
  return {};
}

Result<> check_combination(const Arguments& arguments) {
  const Options& options = arguments.options;
  if (options.command && options.pid != 0) return misuse("give only one of -c and -p");
  if (!options.cgroup.empty() && !options.container.empty())
    return misuse("give only one of --cgroup and --container");
  if (const std::string_view flag = first_run_time_flag(arguments);
      !flag.empty() && !arguments.bundle_path.empty()) {
    return misuse(fmt::format("{} has no effect on --aot", flag),
                  "give it to sonde-run, when the bundle runs");
  }
  if (arguments.in_place && (arguments.task != Arguments::Task::kFormat || arguments.checks_format))
    return misuse("--in-place goes with --fmt, and not with --check");
  if (arguments.in_place && (arguments.file.value_or("-") == "-" || !options.output_path.empty()))
    return misuse("--in-place needs files to rewrite, and no -o");
  if (options.follow && !options.command && options.pid == 0)
    return misuse("--follow needs a process", "add -c 'COMMAND' or -p PID");
  TRY(check_intervals(options));
  if (options.paused && options.control_path.empty()) {
    return misuse("nothing could start a trace that is --paused",
                  "add --control PATH, for sondectl PATH start");
  }
  if (arguments.task == Arguments::Task::kList && !arguments.program && !options.parameters.empty() &&
      !arguments.file.value_or("").ends_with(".bt")) {
    return misuse("-l takes one pattern", "quote it, so that the shell leaves it alone: -l '*open*'");
  }
  return {};
}

}  // namespace

Result<Arguments> parse_arguments(Tool tool, std::span<const std::string> words) {
  Arguments arguments = TRY(Parser(tool, words).parse());
  if (arguments.task != Arguments::Task::kHelp && arguments.task != Arguments::Task::kVersion) {
    TRY(check_combination(arguments));
  }
  return arguments;
}

Result<uint64_t> parse_duration(std::string_view text) {
  using Suffix = std::pair<std::string_view, double>;
  constexpr std::array kUnits{Suffix{"ns", 1}, Suffix{"us", 1e3}, Suffix{"ms", 1e6},  Suffix{"s", 1e9},
                              Suffix{"", 1e9}, Suffix{"m", 6e10}, Suffix{"h", 36e11}, Suffix{"d", 864e11}};
  constexpr double kLongest = 9e18;
  double amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
  const auto* const unit = std::ranges::find(kUnits, std::string_view(end, text.end()), &Suffix::first);
  const double nanoseconds = error == std::errc() && unit != kUnits.end() ? amount * unit->second : 0;
  if (nanoseconds >= 1 && nanoseconds < kLongest) return static_cast<uint64_t>(nanoseconds);
  return misuse(fmt::format("'{}' is not a length of time", text),
                "write a number above zero and one of ns, us, ms, s, m, h and d, such as 10s");
}

}  // namespace sonde::cli
