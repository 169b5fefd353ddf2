#pragma once

#include <system_error>
#include <thread>
#include <utility>

namespace sonde {

// A thread for work that a run can do without. Under a limit on tasks or memory there is none: the result is
// not joinable, and `work` has been destroyed without being called.
template <typename Work>
std::jthread try_thread(Work work) {
  try {
    return std::jthread(std::move(work));
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace sonde
