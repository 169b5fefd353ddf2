#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/mapping.h"
#include "base/result.h"

namespace sonde::runtime {

// Reads a BPF ring buffer. Unlike libbpf's reader it can stop in the middle of a flood, tells the kernel
// of its progress only now and then, and maps the pages once, which halves what they add to resident memory.
class Ring {
 public:
  using Visitor = std::function<void(std::string_view record)>;

  static Result<Ring> open(int map, size_t size);

  // Positions count bytes since the start. Inside a visitor, consumed() is the end of its record.
  [[nodiscard]] uint64_t produced() const {
    return shared(*data_.at<uint64_t>()).load(std::memory_order_acquire);
  }
  [[nodiscard]] uint64_t consumed() const { return consumed_; }

  [[nodiscard]] size_t size() const { return size_; }

  // Visits records in order until about `budget` bytes are done. False if more are ready.
  bool drain(const Visitor& visit, size_t budget = SIZE_MAX);
  // Visits the finished records that drain() has yet to reach.
  void look_ahead(const Visitor& visit) const;

 private:
  [[nodiscard]] uint32_t header(uint64_t position) const;
  std::string_view record(uint64_t position, uint32_t length, std::string& joined) const;
  void publish();

  Mapping consumer_;
  Mapping data_;  // the producer's page, then the records
  size_t page_ = 0;
  size_t size_ = 0;
  uint64_t consumed_ = 0;
  uint64_t published_ = 0;
  std::string joined_;
};

// For programs that run on this thread and may emit more than the ring holds. While `work` runs, another
// thread moves records into memory whenever they pile up. Those are then visited; the rest stay in the ring.
void with_spooling(Ring& ring, const std::function<void()>& work, const Ring::Visitor& visit);

}  // namespace sonde::runtime
