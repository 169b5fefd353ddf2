#include "runtime/session/poller.h"

#include <sys/epoll.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/lendable_lock.h"

namespace sonde::runtime {

Result<> Poller::watch(int fd, When when, std::function<void()> handler) {
  if (!epoll_) epoll_.reset(epoll_create1(EPOLL_CLOEXEC));
  epoll_event event{.events = EPOLLIN};
  if (when == When::kWoken) event.events = EPOLLIN | EPOLLET;
  if (when == When::kClosed) event.events = EPOLLONESHOT;
  event.data.u64 = handlers_.size();
  if (!epoll_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    return system_failure(errno, "cannot wait for events");
  }
  handlers_.push_back(std::move(handler));
  return {};
}

void Poller::wait(uint64_t timeout_ns) {
  std::array<epoll_event, 16> events{};
  constexpr uint64_t kLongestSleep = 3600 * kSecond;  // so that the milliseconds fit an int
  const auto milliseconds =
      static_cast<int>((std::min(timeout_ns, kLongestSleep) + kMillisecond - 1) / kMillisecond);
  int count = 0;
  {
    const BlockingCall blocking;
    count = epoll_wait(epoll_.get(), events.data(), events.size(), milliseconds);
  }
  for (size_t i = 0; std::cmp_less(i, count); ++i) {
    if (const std::function<void()>& handler = handlers_[events[i].data.u64]) handler();
  }
}

}  // namespace sonde::runtime
