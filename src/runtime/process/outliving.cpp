#include "runtime/process/outliving.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

namespace sonde::runtime {

void prepare_to_outlive_parent(const char* name, std::span<const int> kept) {
  sigset_t all{};
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, name);
  std::ignore = chdir("/");
  int first = 0;
  for (const int fd : kept) {
    if (fd > first) close_range(first, fd - 1, 0);
    first = std::max(first, fd + 1);
  }
  close_range(first, ~0U, 0);
}

}  // namespace sonde::runtime
