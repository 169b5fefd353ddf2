#include "runtime/interrupts.h"

#include <sys/eventfd.h>

#include <cerrno>

#include "base/mapping.h"

namespace sonde::runtime {

void Interrupts::request_end() {
  is_end_requested_ = true;
  stop_probes();
  wake();
}

void Interrupts::stop_probes() const {
  if (uint64_t* const running = running_) shared(*running).store(0);
}

void Interrupts::post_signal(int number) {
  ++counts_[static_cast<size_t>(number)];
  wake();
}

void Interrupts::wake() const {
  const int saved = errno;
  eventfd_write(wakeup_.get(), 1);
  errno = saved;
}

}  // namespace sonde::runtime
