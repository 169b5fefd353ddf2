#include "runtime/control/control_commands.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/clock.h"
#include "output/print/losses.h"
#include "output/print/map_printer.h"
#include "output/print/text.h"
#include "runtime/control/control_protocol.h"

namespace sonde::runtime::control {

namespace {

using Words = std::span<const std::string>;

// The words are escaped, because error messages repeat them.
std::vector<std::string> split_request(std::string_view request) {
  std::vector<std::string> words;
  while (!request.empty()) {
    const size_t size = std::min(request.find_first_of(" \t\r"), request.size());
    output::Buffer word;
    output::put_escaped(word, request.substr(0, size));
    if (size > 0) words.push_back(word.str());
    request = slice(request, size + 1);
  }
  return words;
}

std::string list_names(const auto& items) {
  std::string list;
  for (const auto& item : items) list.append(list.empty() ? "" : ", ").append(item.name);
  return list.empty() ? "none" : list;
}

class Commands {
 public:
  Commands(Controls& controls, bool is_json, output::Style style)
      : controls_(controls), is_json_(is_json), style_(style) {}

  Result<std::string> run(const std::string& command, Words arguments) {
    if (command == "dump" && arguments.size() <= 2) return dump(arguments);
    if (command == "dump") return failure("dump takes at most a map and a column");
    if (command != "start" && command != "stop" && command != "reset" && command != "status") {
      return failure("unknown command '{}': use start, stop, dump, reset or status", command);
    }
    if (!arguments.empty()) return failure("{} takes no arguments", command);
    if (command == "start") TRY(controls_.start());
    if (command == "stop") TRY(controls_.stop());
    if (command == "reset") TRY(controls_.reset());
    if (is_json_) return json_status();
    return command == "status" ? text_status() : "";
  }

 private:
  std::string text_status() {
    const Controls::Status status = controls_.status();
    const std::vector<output::Loss> losses = controls_.losses();
    std::string text =
        fmt::format("state: {}\nprobes: {}\nuptime: {}s\nmaps: {}\nlost:{}\n",
                    status.running ? "running" : "stopped", status.probes, status.uptime_ns / kSecond,
                    list_names(controls_.artifact().maps), losses.empty() ? " nothing" : "");
    for (const output::Loss& loss : losses) {
      text += fmt::format("  {}\n", output::describe(loss, controls_.artifact()).message);
    }
    return text;
  }

  std::string json_status() {
    const Controls::Status status = controls_.status();
    output::Buffer json;
    json.put(fmt::format(
        R"({{"type": "status", "data": {{"state": "{}", "probes": {}, "uptime_ns": {}, "maps": [)",
        status.running ? "running" : "stopped", status.probes, status.uptime_ns));
    for (const artifact::Map& map : controls_.artifact().maps) {
      if (!json.view().ends_with('[')) json.put(", ");
      output::put_json_string(json, map.name);
    }
    json.put(R"(], "losses": [)");
    for (const output::Loss& loss : controls_.losses()) {
      if (!json.view().ends_with('[')) json.put(", ");
      output::put_loss_json(json, loss);
    }
    json.put("]}}\n");
    return json.str();
  }

  Result<std::vector<uint32_t>> chosen_maps(Words arguments) {
    const std::vector<artifact::Map>& maps = controls_.artifact().maps;
    std::vector<uint32_t> chosen;
    for (uint32_t index = 0; index < maps.size(); ++index) {
      const std::string& name = maps[index].name;
      if (arguments.empty() || name == arguments[0] || name == '@' + arguments[0]) chosen.push_back(index);
    }
    if (chosen.empty() && !arguments.empty()) {
      return failure("there is no map {}; the script has: {}", arguments[0], list_names(maps));
    }
    std::ranges::sort(chosen, {}, [&](uint32_t index) { return std::string_view(maps[index].name); });
    return chosen;
  }

  static Result<artifact::Map> with_one_column(artifact::Map map, const std::string& name) {
    if (!output::is_table(map)) return failure("{} is not a table, so it has no column {}", map.name, name);
    const std::string columns = list_names(map.columns);
    std::erase_if(map.columns, [&](const artifact::Column& column) { return column.name != name; });
    if (map.columns.empty()) return failure("{} has no column {}; it has: {}", map.name, name, columns);
    return map;
  }

  void print(output::Writer& out, const output::Snapshot& snapshot) {
    output::ValuePrinter values(controls_.artifact(), controls_.names());
    const output::Rows rows(snapshot, values);
    if (is_json_) {
      output::print_map_json(out, rows, values, 1);
    } else {
      output::print_map_text(out, rows, values, 1, style_);
    }
  }

  Result<std::string> dump(Words arguments) {
    const std::vector<uint32_t> chosen = TRY(chosen_maps(arguments));
    output::Writer out;
    for (const uint32_t index : chosen) {
      const output::Snapshot snapshot = TRY(controls_.snapshot(index, Controls::Extent::kCurrent));
      if (arguments.size() == 2) {
        const artifact::Map narrowed = TRY(with_one_column(snapshot.map(), arguments[1]));
        print(out, snapshot.narrowed_to(narrowed));
      } else {
        print(out, snapshot);
      }
    }
    return out.take();
  }

  Controls& controls_;
  bool is_json_;
  output::Style style_;
};

}  // namespace

Result<std::string> execute(std::string_view request, Controls& controls) {
  const std::vector<std::string> all = split_request(request);
  Words words = all;
  const bool is_json = !words.empty() && words[0] == kJsonStyle;
  const bool is_terminal = !words.empty() && words[0] == kTerminalStyle;
  if (is_json || is_terminal) words = words.subspan(1);
  if (words.empty()) return failure("no command: use start, stop, dump, reset or status");
  return Commands(controls, is_json, is_terminal ? output::Style::kTerminal : output::Style::kPlain)
      .run(words[0], words.subspan(1));
}

}  // namespace sonde::runtime::control
