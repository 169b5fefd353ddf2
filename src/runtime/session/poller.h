#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace sonde::runtime {

// Sleeps until a descriptor has news, and calls its handler.
class Poller {
 public:
  enum class When : uint8_t {
    kReadable,
    kWoken,   // only when its owner wakes its readers, however much there is to read
    kClosed,  // once, when the other end has gone
  };

  Result<> watch(int fd, When when, std::function<void()> handler = {});
  // It may return early, as it does for a signal.
  void wait(uint64_t timeout_ns);

 private:
  Fd epoll_;
  std::vector<std::function<void()>> handlers_;
};

}  // namespace sonde::runtime
