#pragma once

#include <cstdint>
#include <thread>
#include <vector>

#include "base/fd.h"

namespace sonde::runtime {

// What keeps one program attached to one or more sites.
struct Link {
  Fd link;
  Fd event;  // kept only for the events that have to be switched on
  uint32_t program = 0;
  uint32_t site = 0;  // the first
  int cpu = -1;       // of an `event` that ends when that CPU goes offline
};

// Closes links in the background. Each close can wait for RCU grace periods, and such waits overlap.
// Its destructor waits too.
class LinkCloser {
 public:
  void close(std::vector<Link> links);
  // For the end of the program, which cannot exit while one of its threads is in close(). A process of
  // their own closes these links and then ends. It holds nothing else of ours.
  void close_in_another_process(std::vector<Link> links);
  void wait();

 private:
  std::vector<std::jthread> threads_;
};

}  // namespace sonde::runtime
