#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

namespace sonde::runtime {

// A line on the terminal for work that turns out to take more than a second. It is wiped at the end, and
// does not exist unless standard error is a terminal.
class Progress {
 public:
  // "`activity`: 12 of `total`"; a total of zero is unknown.
  Progress(std::string activity, size_t total, bool wanted);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance(size_t steps = 1) { done_.fetch_add(steps, std::memory_order_relaxed); }

 private:
  struct Painter;
  std::atomic<size_t> done_ = 0;
  std::unique_ptr<Painter> painter_;
};

}  // namespace sonde::runtime
