#include "output/print/call_tree_printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/clock.h"
#include "output/print/text.h"
#include "output/print/units.h"

namespace sonde::output {
namespace {

using Call = CallTree::Call;
using Ending = CallTree::Ending;
using Run = std::vector<uint32_t>;  // calls, by their indexes

constexpr size_t kShortestFold = 3;
constexpr size_t kNarrowestLabel = 32;
constexpr size_t kWidestLabel = 100;
constexpr size_t kDurationWidth = 9;
constexpr uint64_t kMicrosecond = 1000;

void put_result(Buffer& out, const Call& call) {
  if (!call.error.empty()) {
    out.put('-');
    out.put(call.error);
  } else if (call.shown->form == artifact::ShownCall::Form::kBool) {
    out.put(call.result != 0 ? "true" : "false");
  } else if (call.is_address) {
    out.put("0x");
    out.put_hex(static_cast<uint64_t>(call.result.value_or(0)));
  } else {
    put_number(out, call.result.value_or(0));
  }
}

// Calls in a row fold into one line if they are alike: of one site, with the same ending and error, and with
// runs of like calls within them. So the one that went another way keeps its own lines.
class TreeText {
 public:
  TreeText(const CallTree& tree, Style style) : calls_(tree.calls), style_(style), runs_(calls_.size()) {
    find_runs();
    add_run({0}, false);
  }

  void put(Buffer& out) const {
    size_t width = kNarrowestLabel;
    for (const Line& line : lines_)
      width = std::max(width, std::min(display_width(line.label), kWidestLabel));
    for (const Line& line : lines_) {
      if (&line != lines_.data()) out.put('\n');
      out.put(line.label);
      out.fill(' ', width - std::min(display_width(line.label), width));
      out.fill(' ', std::max(kDurationWidth, line.time.size() + 1) - line.time.size());
      out.put(line.time);
    }
  }

 private:
  struct Line {
    std::string label;
    std::string time;
  };

  void find_runs() {
    using Shape = std::tuple<const artifact::ShownCall*, Ending, std::string_view, bool, std::vector<size_t>>;
    std::map<Shape, size_t> numbers;
    std::vector<size_t> shapes(calls_.size());
    std::vector<Run> children(calls_.size());
    for (uint32_t i = 1; i < calls_.size(); ++i) children[calls_[i].parent].push_back(i);
    for (size_t i = calls_.size(); i-- > 0;) {
      std::vector<size_t> within;
      for (const uint32_t child : children[i]) {
        if (within.empty() || within.back() != shapes[child]) {
          within.push_back(shapes[child]);
          runs_[i].emplace_back();
        }
        runs_[i].back().push_back(child);
      }
      const Call& call = calls_[i];
      shapes[i] =
          numbers
              .try_emplace({call.shown, call.ending, call.error, call.is_preempted, within}, numbers.size())
              .first->second;
    }
  }

  void add_run(const Run& run, bool is_inside_fold) {
    if (run.size() > 1 && run.size() < kShortestFold && !is_inside_fold) {
      for (const uint32_t call : run) add_run({call}, false);
      return;
    }
    add_line(run);
    for (size_t i = 0; i < runs_[run.front()].size(); ++i) {
      Run within;
      for (const uint32_t call : run)
        within.insert(within.end(), runs_[call][i].begin(), runs_[call][i].end());
      add_run(within, run.size() > 1);
    }
  }

  void add_line(const Run& run) {
    const Call& first = calls_[run.front()];
    uint64_t total = 0;
    uint64_t slowest = 0;
    bool has_one_result = first.result.has_value();
    for (const uint32_t index : run) {
      total += calls_[index].duration;
      slowest = std::max(slowest, calls_[index].duration);
      has_one_result &= calls_[index].result == first.result;
    }
    Buffer label;
    label.fill(' ', size_t{2} * first.depth);
    style_ == Style::kTerminal ? put_escaped(label, first.shown->name) : label.put(first.shown->name);
    if (run.size() > 1) label.put(fmt::format(" x{}", run.size()));
    if (first.is_preempted) label.put(" (preempted)");
    if (has_one_result) {
      label.put(" = ");
      put_result(label, first);
    }
    if (first.ending != Ending::kReturned) {
      lines_.push_back({label.str(), first.ending == Ending::kUnwound ? "unwound" : "no return seen"});
      return;
    }
    if (run.size() > 1 && slowest > total / 2 && slowest >= kMillisecond) {
      label.put(" (one took ");
      put_duration(label, slowest, kMicrosecond);
      label.put(')');
    }
    Buffer time;
    put_duration(time, total, kMicrosecond);
    lines_.push_back({label.str(), time.str()});
  }

  const std::vector<Call>& calls_;
  Style style_;
  std::vector<std::vector<Run>> runs_;  // for each call, its children
  std::vector<Line> lines_;
};

}  // namespace

void put_call_tree(Buffer& out, const CallTree& tree, Style style) {
  if (tree.calls.empty()) return;
  TreeText(tree, style).put(out);
  if (!tree.is_cut) return;
  out.put(tree.left_out == 0 ? "\n  ... cut: calls may be missing"
                             : fmt::format("\n  ... cut: {} more call{} left out", tree.left_out,
                                           tree.left_out == 1 ? "" : "s"));
}

void put_call_ending_json(Buffer& out, const Call& call) {
  if (call.result) {
    out.put(R"(, "result": )");
    call.shown->form == artifact::ShownCall::Form::kBool ? put_result(out, call)
                                                         : put_json_number(out, *call.result);
  }
  if (!call.error.empty()) out.put(fmt::format(R"(, "error": "{}")", call.error));
  if (call.is_preempted) out.put(R"(, "preempted": true)");
  if (call.ending != Ending::kReturned)
    out.put(call.ending == Ending::kUnwound ? R"(, "ending": "unwound")" : R"(, "ending": "unseen")");
}

void put_call_tree_json(Buffer& out, const CallTree& tree) {
  out.put(fmt::format(R"({{"pid": {}, "tid": {}, "comm": )", tree.pid, tree.tid));
  put_json_string(out, tree.comm);
  out.put(fmt::format(R"(, "cut": {}, "left_out": {}, "calls": [)", tree.is_cut, tree.left_out));
  for (const Call& call : tree.calls) {
    out.put(&call == tree.calls.data() ? R"({"name": )" : R"(, {"name": )");
    put_json_string(out, call.shown->name);
    out.put(fmt::format(R"(, "depth": {}, "start": {})", call.depth,
                        static_cast<int64_t>(call.start - tree.calls.front().start)));
    if (call.ending == Ending::kReturned) out.put(fmt::format(R"(, "duration": {})", call.duration));
    put_call_ending_json(out, call);
    out.put('}');
  }
  out.put("]}");
}

}  // namespace sonde::output
