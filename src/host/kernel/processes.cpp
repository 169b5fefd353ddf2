#include "host/kernel/processes.h"

#include <fmt/core.h>

#include <cstdlib>
#include <string>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

namespace sonde::host {
namespace {

std::vector<uint64_t> numbers_in(std::string_view line, char separator) {
  std::vector<uint64_t> numbers;
  for (const std::string_view word : split(line, separator)) {
    if (const std::optional<uint64_t> number = to_unsigned(word)) numbers.push_back(*number);
  }
  return numbers;
}

std::vector<uint64_t> status_numbers(pid_t pid, std::string_view label) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(label)) return numbers_in(line, '\t');
  }
  return {};
}

}  // namespace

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
  const std::vector<uint64_t> ids = status_numbers(pid, "NSpid:");
  return ids.empty() ? pid : static_cast<pid_t>(ids.back());
}

std::vector<uid_t> users_of(pid_t pid) {
  const std::vector<uint64_t> ids = status_numbers(pid, "Uid:");
  std::vector<uid_t> users(ids.begin(), ids.end());
  // Each line is "inside outside count". Read from another namespace, `outside` is in the reader's terms.
  const std::string own_map = read_file("/proc/self/uid_map").value_or("");
  const std::string map = read_file(fmt::format("/proc/{}/uid_map", pid)).value_or("");
  for (const std::string_view line : split(map == own_map ? std::string_view() : map, '\n')) {
    const std::vector<uint64_t> range = numbers_in(line, ' ');
    if (range.size() == 3 && range[0] == 0) users.push_back(static_cast<uid_t>(range[1]));
  }
  // A namespace that lacks some users shows them all as this one.
  constexpr uid_t kOverflowUser = 65534;
  if (!own_map.empty() && !own_map.contains("4294967295")) std::erase(users, kOverflowUser);
  return users;
}

}  // namespace sonde::host
