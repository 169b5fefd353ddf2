#include "runtime/attach/anchor.h"

#include <linux/perf_event.h>
#include <poll.h>

#include "arch/arch.h"
#include "host/kernel/perf_events.h"
#include "host/kernel/processes.h"

namespace sonde::runtime {

void Anchor::hold(pid_t process, pid_t thread, bool is_urgent) {
  let_go();
  process_ = process;
  thread_ = thread;
  if (!is_urgent) return;
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.disabled = 1;
  Fd event = host::open_perf_event(attr, thread, -1);
  if (!event) return;
  if (Result<Mapping> pages = Mapping::of(event.get(), 2 * arch::page_size(), 0, PROT_READ)) {
    pages_ = *std::move(pages);
    exit_event_ = std::move(event);
  }
}

std::optional<pid_t> Anchor::successor() {
  if (process_ == 0) return std::nullopt;
  if (pollfd exit{.fd = exit_event_.get()}; poll(&exit, 1, 0) > 0) {
    has_exited_ = true;
    exit_event_.reset();
  }
  if (!has_exited_ && host::live_thread_of(thread_) == thread_) return std::nullopt;
  return host::live_thread_of(process_);
}

}  // namespace sonde::runtime
