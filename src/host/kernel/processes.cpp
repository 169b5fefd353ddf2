#include "host/kernel/processes.h"

#include <fmt/core.h>

#include <cstdlib>
#include <string>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

namespace sonde::host {

std::vector<pid_t> all_processes() { return numbered_entries("/proc"); }

std::vector<pid_t> threads_of(pid_t pid) { return numbered_entries(fmt::format("/proc/{}/task", pid)); }

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : all_processes()) {
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    // "pid (name) S parent", where the name may hold anything.
    const size_t parent = stat.rfind(") ");
    if (parent == std::string::npos || parent + 4 >= stat.size()) continue;
    children.emplace(static_cast<pid_t>(std::strtol(&stat[parent + 4], nullptr, 10)), pid);
  }
  return children;
}

std::vector<pid_t> process_tree(pid_t root) {
  // Not every kernel lists children, but where it does a childless root spares reading all of /proc.
  if (threads_of(root).size() == 1 &&
      read_file(fmt::format("/proc/{0}/task/{0}/children", root)).value_or("?").empty()) {
    return {root};
  }
  std::multimap<pid_t, pid_t> children = children_by_parent();
  std::vector<pid_t> tree{root};
  for (size_t i = 0; i < tree.size(); ++i) {
    while (const auto child = children.extract(tree[i])) tree.push_back(child.mapped());
  }
  return tree;
}

pid_t innermost_pid(pid_t pid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with("NSpid:"))
      return static_cast<pid_t>(to_unsigned(split(line, '\t').back()).value_or(pid));
  }
  return pid;
}

}  // namespace sonde::host
