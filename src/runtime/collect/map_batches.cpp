#include "runtime/collect/map_batches.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <string>
#include <thread>
#include <utility>

#include "base/helper_thread.h"
#include "runtime/process/unpreempted.h"

namespace sonde::runtime {
namespace {

// Held across a system call on a table, so that it neither hides events from probes nor deadlocks with them.
class MapCall {
 public:
  explicit MapCall(const Object::Map& table) : calls_(table.caller->calls) { shared(calls_).fetch_add(1); }
  MapCall(const MapCall&) = delete;
  MapCall& operator=(const MapCall&) = delete;
  ~MapCall() { shared(calls_).fetch_sub(1); }

 private:
  Unpreempted unpreempted_;
  uint64_t& calls_;
};

struct Batch {
  std::string keys;
  std::string values;
  uint32_t count = 0;
  int code = 0;  // ENOENT for the last
};

class BatchReader {
 public:
  explicit BatchReader(const Object::Map& table)
      : table_(table),
        room_(std::max<size_t>(kBatchBytes / (size_t{table.key_size} + table.value_size), 8)),
        cursor_(std::max<size_t>(table.key_size, sizeof(uint64_t)), '\0') {}

  void read(Batch& batch) {
    for (;; room_ *= 2) {
      batch.keys.resize(room_ * table_.key_size);
      batch.values.resize(room_ * table_.value_size);
      batch.count = static_cast<uint32_t>(room_);
      const MapCall call(table_);
      batch.code = -bpf_map_lookup_batch(table_.fd, started_ ? cursor_.data() : nullptr, cursor_.data(),
                                         batch.keys.data(), batch.values.data(), &batch.count, nullptr);
      if (batch.code != ENOSPC) break;  // else one bucket has more rows than the batch
    }
    started_ = true;
  }

 private:
  static constexpr size_t kBatchBytes = size_t{128} << 10;

  const Object::Map& table_;
  size_t room_;
  std::string cursor_;
  bool started_ = false;
};

}  // namespace

// Reading a batch takes the kernel as long as storing it takes us, so another thread reads the next one.
Result<> read_rows(const Object::Map& table, const RowVisitor& visit) {
  if (table.fd < 0) return {};
  BatchReader reader(table);
  Batch batch;
  Batch next;
  for (reader.read(batch);; std::swap(batch, next)) {
    if (batch.code != 0 && batch.code != ENOENT) return system_failure(batch.code, "cannot read a map");
    std::jthread ahead;
    if (batch.code == 0) ahead = try_thread([&] { reader.read(next); });
    if (batch.code == 0 && !ahead.joinable()) reader.read(next);
    for (size_t i = 0; i < batch.count; ++i) {
      visit({&batch.keys[i * table.key_size], table.key_size},
            {&batch.values[i * table.value_size], table.value_size});
    }
    if (batch.code == ENOENT) return {};
  }
}

Result<> delete_rows(const Object::Map& table, std::string_view keys) {
  while (!keys.empty()) {
    auto count = static_cast<uint32_t>(keys.size() / table.key_size);
    const MapCall call(table);
    const int code = -bpf_map_delete_batch(table.fd, keys.begin(), &count, nullptr);
    if (code == 0) break;
    if (code != ENOENT && code != EBUSY) return system_failure(code, "cannot delete from a map");
    keys.remove_prefix((size_t{count} + (code == ENOENT ? 1 : 0)) * table.key_size);
  }
  return {};
}

bool add_row(const Object::Map& table, std::string_view key, std::string_view value) {
  if (table.fd < 0 || key.size() != table.key_size) return false;
  std::string padded(value);
  padded.resize(table.value_size);
  const MapCall call(table);
  return bpf_map_update_elem(table.fd, key.begin(), padded.data(), BPF_NOEXIST) == 0 || errno == EEXIST;
}

}  // namespace sonde::runtime
