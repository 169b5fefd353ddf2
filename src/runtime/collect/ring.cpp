#include "runtime/collect/ring.h"

#include <linux/bpf.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "arch/arch.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/helper_thread.h"

namespace sonde::runtime {
namespace {

constexpr uint32_t kBusy = BPF_RINGBUF_BUSY_BIT;
constexpr uint32_t kDiscarded = BPF_RINGBUF_DISCARD_BIT;
constexpr size_t kPublishDivisor = 32;

uint64_t footprint(uint32_t header) {
  return ((header & ~(kBusy | kDiscarded)) + BPF_RINGBUF_HDR_SZ + 7) & ~uint64_t{7};
}

}  // namespace

Result<Ring> Ring::open(int map, size_t size) {
  Ring ring;
  ring.page_ = arch::page_size();
  ring.size_ = size;
  ring.consumer_ = TRY(Mapping::of(map, ring.page_));
  ring.data_ = TRY(Mapping::of(map, ring.page_ + size, ring.page_, PROT_READ));
  return ring;
}

uint32_t Ring::header(uint64_t position) const {
  return shared(*data_.at<uint32_t>(page_ + (position & (size_ - 1)))).load(std::memory_order_acquire);
}

std::string_view Ring::record(uint64_t position, uint32_t length, std::string& joined) const {
  const size_t begin = (position + BPF_RINGBUF_HDR_SZ) & (size_ - 1);
  if (begin + length <= size_) return {data_.at<char>(page_ + begin), length};
  joined.assign(data_.at<char>(page_ + begin), size_ - begin);
  return joined.append(data_.at<char>(page_), begin + length - size_);
}

// Every producer reads this word, so each store costs them a cache miss.
void Ring::publish() {
  if (published_ == consumed_) return;
  published_ = consumed_;
  shared(*consumer_.at<uint64_t>()).store(consumed_, std::memory_order_release);
}

bool Ring::drain(const Visitor& visit, size_t budget) {
  const uint64_t start = consumed_;
  const uint64_t end = produced();
  while (consumed_ < end && consumed_ - start < budget) {
    const uint64_t position = consumed_;
    const uint32_t length = header(position);
    if ((length & kBusy) != 0) break;
    consumed_ += footprint(length);
    if ((length & kDiscarded) == 0) visit(record(position, length, joined_));
    if (consumed_ - published_ >= size_ / kPublishDivisor) publish();
  }
  publish();
  return consumed_ - start < budget;
}

void Ring::look_ahead(const Visitor& visit) const {
  std::string joined;
  const uint64_t end = produced();
  for (uint64_t position = consumed_; position < end;) {
    const uint32_t length = header(position);
    if ((length & (kBusy | kDiscarded)) == 0) visit(record(position, length, joined));
    position += footprint(length);
  }
}

void with_spooling(Ring& ring, const std::function<void()>& work, const Ring::Visitor& visit) {
  constexpr size_t kChunkBytes = size_t{1} << 20;
  constexpr size_t kMostChunks = 512;  // beyond this the ring fills, and the programs count what they lose
  std::vector<std::string> chunks;
  const Ring::Visitor keep = [&](std::string_view record) {
    if (chunks.empty() || chunks.back().size() >= kChunkBytes) chunks.emplace_back();
    chunks.back().append(bytes_of(static_cast<uint32_t>(record.size()))).append(record);
  };
  std::atomic<bool> done = false;
  std::jthread spooler = try_thread([&] {
    while (!done && chunks.size() < kMostChunks) {
      const bool piles_up = ring.produced() - ring.consumed() > std::min(ring.size() / 8, kChunkBytes);
      if (!piles_up || ring.drain(keep, kChunkBytes)) sleep_for(kMillisecond / 4);
    }
  });
  work();
  done = true;
  if (spooler.joinable()) spooler.join();

  for (std::string_view rest : chunks) {
    while (!rest.empty()) {
      const auto size = read_as<uint32_t>(rest);
      visit(rest.substr(sizeof(size), size));
      rest.remove_prefix(sizeof(size) + size);
    }
  }
}

}  // namespace sonde::runtime
