#include "runtime/process/patience.h"

#include <poll.h>

#include <algorithm>

#include "base/lendable_lock.h"

namespace sonde::runtime {

bool Patience::Wait::is_too_long() {
  const uint64_t time = now();
  const uint64_t waited = time - std::exchange(counted_until_, time);
  if (!is_hurried_()) return false;
  patience_.left_ -= std::min(patience_.left_, waited);
  return patience_.left_ == 0;
}

bool Patience::Wait::until_readable(int fd) {
  constexpr int kCheckMilliseconds = 50;
  pollfd readable{.fd = fd, .events = POLLIN};
  for (bool is_last = false; !is_last;) {
    is_last = is_too_long();
    const BlockingCall blocking;
    if (poll(&readable, 1, is_last ? 0 : kCheckMilliseconds) > 0) return true;
  }
  return false;
}

}  // namespace sonde::runtime
