#include "host/kernel/processes.h"

#include <fmt/core.h>

#include <csignal>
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

// The fields of a stat file, as proc(5) numbers them.
enum class Stat : uint8_t {
  kState = 3,
  kParent = 4,
  kFlags = 9,
  kUserTime = 14,
  kSystemTime = 15,
  kChildrenUserTime = 16,
  kChildrenSystemTime = 17,
  kPendingSignals = 31,
};

std::optional<uint64_t> stat_field(std::string_view stat, Stat field) {
  // "pid (name) S parent", where the name may hold anything.
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string_view::npos) return std::nullopt;
  stat.remove_prefix(name_end + 2);
  for (auto at = static_cast<int>(Stat::kState); at < static_cast<int>(field); ++at) take_until(stat, ' ');
  return to_unsigned(take_until(stat, ' '));
}

enum class Fate : uint8_t { kLives, kExits, kKilled };

Fate fate_of(pid_t pid, pid_t thread) {
  constexpr uint64_t kExiting = 0x4;     // PF_EXITING
  constexpr uint64_t kSignaled = 0x400;  // PF_SIGNALED
  constexpr uint64_t kKill = uint64_t{1} << (SIGKILL - 1);

  const std::string stat = read_file(fmt::format("/proc/{}/task/{}/stat", pid, thread)).value_or("");
  const uint64_t flags = stat_field(stat, Stat::kFlags).value_or(kExiting);
  if ((flags & kSignaled) != 0) return Fate::kKilled;
  if ((flags & kExiting) != 0) return Fate::kExits;
  return (stat_field(stat, Stat::kPendingSignals).value_or(0) & kKill) != 0 ? Fate::kKilled : Fate::kLives;
}

}  // namespace

std::vector<pid_t> all_processes() { return numbered_entries("/proc"); }

std::vector<pid_t> threads_of(pid_t pid) { return numbered_entries(fmt::format("/proc/{}/task", pid)); }

std::optional<pid_t> live_thread_of(pid_t pid) {
  const Fate main = fate_of(pid, pid);
  if (main == Fate::kLives) return pid;
  // The thread that ends a process kills the others, and may not look as if it were exiting yet.
  if (main == Fate::kKilled) return std::nullopt;
  for (const pid_t thread : threads_of(pid)) {
    if (fate_of(pid, thread) == Fate::kLives) return thread;
  }
  return std::nullopt;
}

std::string process_directory(pid_t pid) {
  std::string own = fmt::format("/proc/{}", pid);
  // This is the quickest sign that the thread still has its memory.
  if (!link_target(own + "/exe").empty()) return own;
  return fmt::format("/proc/{}", live_thread_of(pid).value_or(pid));
}

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : all_processes()) {
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    if (const std::optional<uint64_t> parent = stat_field(stat, Stat::kParent))
      children.emplace(static_cast<pid_t>(*parent), pid);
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

CpuTicks cpu_ticks_of(pid_t pid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const auto ticks = [&](Stat field) { return stat_field(stat, field).value_or(0); };
  return {.own = ticks(Stat::kUserTime) + ticks(Stat::kSystemTime),
          .of_reaped = ticks(Stat::kChildrenUserTime) + ticks(Stat::kChildrenSystemTime)};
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
