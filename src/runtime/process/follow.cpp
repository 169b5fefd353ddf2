#include "runtime/process/follow.h"

#include "base/mapping.h"
#include "host/kernel/processes.h"

namespace sonde::runtime {

bool follow_process(std::span<uint64_t> followed, pid_t pid) {
  constexpr size_t kBitsPerWord = 64;
  const size_t word = static_cast<size_t>(pid) / kBitsPerWord;
  const uint64_t bit = uint64_t{1} << (static_cast<size_t>(pid) % kBitsPerWord);
  return word < followed.size() && (shared(followed[word]).fetch_or(bit) & bit) == 0;
}

// A process that forks between the reading of /proc and the setting of its bit is found by the next round.
void follow_tree(std::span<uint64_t> followed, pid_t root) {
  constexpr int kMostRounds = 8;
  follow_process(followed, root);
  bool has_grown = true;
  for (int round = 0; has_grown && round < kMostRounds; ++round) {
    has_grown = false;
    for (const pid_t pid : host::process_tree(root)) has_grown |= follow_process(followed, pid);
  }
}

}  // namespace sonde::runtime
