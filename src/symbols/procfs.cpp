#include "symbols/procfs.h"

#include <fmt/core.h>

#include <map>
#include <string>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

namespace sonde::symbols {
namespace {

// The last number on a line of /proc/PID/status, or 0.
pid_t status_number(pid_t pid, std::string_view label) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  for (std::string_view text = status; !text.empty();) {
    std::string_view line = take_until(text, '\n');
    if (!line.starts_with(label)) continue;
    line.remove_prefix(line.rfind('\t') + 1);
    return static_cast<pid_t>(to_unsigned(line).value_or(0));
  }
  return 0;
}

}  // namespace

std::vector<pid_t> all_processes() { return numbered_entries("/proc"); }

std::vector<pid_t> threads_of(pid_t pid) { return numbered_entries(fmt::format("/proc/{}/task", pid)); }

std::vector<pid_t> process_tree(pid_t root) {
  // Not every kernel lists children, but where it does a childless root spares reading all of /proc.
  if (threads_of(root).size() == 1 &&
      read_file(fmt::format("/proc/{0}/task/{0}/children", root)).value_or("?").empty()) {
    return {root};
  }
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t pid : all_processes()) children[status_number(pid, "PPid:")].push_back(pid);
  std::vector<pid_t> tree{root};
  for (size_t i = 0; i < tree.size(); ++i) {
    if (const auto family = children.extract(tree[i])) {
      tree.insert(tree.end(), family.mapped().begin(), family.mapped().end());
    }
  }
  return tree;
}

pid_t innermost_pid(pid_t pid) {
  const pid_t innermost = status_number(pid, "NSpid:");
  return innermost == 0 ? pid : innermost;
}

}  // namespace sonde::symbols
