#include "runtime/process/follow.h"

#include <csignal>
#include <map>
#include <vector>

#include "base/mapping.h"
#include "host/kernel/processes.h"

namespace sonde::runtime {
namespace {

constexpr size_t kBitsPerWord = 64;

uint64_t bit_of(pid_t pid) { return uint64_t{1} << (static_cast<size_t>(pid) % kBitsPerWord); }
size_t word_of(pid_t pid) { return static_cast<size_t>(pid) / kBitsPerWord; }

}  // namespace

void follow_process(std::span<uint64_t> followed, pid_t pid) {
  if (word_of(pid) < followed.size()) shared(followed[word_of(pid)]).fetch_or(bit_of(pid));
}

void follow_tree(std::span<uint64_t> followed, pid_t root) {
  follow_process(followed, root);
  std::vector<pid_t> parents;
  for (size_t word = 0; word < followed.size(); ++word) {
    const uint64_t bits = shared(followed[word]).load();
    for (size_t i = 0; bits != 0 && i < kBitsPerWord; ++i) {
      const auto pid = static_cast<pid_t>((word * kBitsPerWord) + i);
      if ((bits & bit_of(pid)) == 0 || pid == 0) continue;
      if (kill(pid, 0) == 0 || errno != ESRCH) {
        parents.push_back(pid);
      } else {
        shared(followed[word]).fetch_and(~bit_of(pid));
      }
    }
  }
  std::multimap<pid_t, pid_t> children = host::children_by_parent();
  while (!parents.empty()) {
    const pid_t parent = parents.back();
    parents.pop_back();
    while (const auto child = children.extract(parent)) {
      follow_process(followed, child.mapped());
      parents.push_back(child.mapped());
    }
  }
}

}  // namespace sonde::runtime
