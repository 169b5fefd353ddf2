#include "runtime/table.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <string>

namespace sonde::runtime {

Result<> read_rows(const Object::Map& table, const RowVisitor& visit) {
  constexpr size_t kBatchBytes = size_t{128} << 10;
  if (table.fd < 0) return {};
  const size_t key_size = table.key_size;
  const size_t value_size = table.value_size;
  size_t room = std::max<size_t>(kBatchBytes / (key_size + value_size), 8);
  std::string keys;
  std::string values;
  std::string cursor(std::max(key_size, sizeof(uint64_t)), '\0');
  bool started = false;
  while (true) {
    keys.resize(room * key_size);
    values.resize(room * value_size);
    auto count = static_cast<uint32_t>(room);
    const int code = -bpf_map_lookup_batch(table.fd, started ? cursor.data() : nullptr, cursor.data(),
                                           keys.data(), values.data(), &count, nullptr);
    if (code == ENOSPC) {  // one bucket has more rows than the batch
      room *= 2;
      continue;
    }
    if (code != 0 && code != ENOENT) return system_failure(code, "cannot read a map");
    for (size_t i = 0; i < count; ++i)
      visit({&keys[i * key_size], key_size}, {&values[i * value_size], value_size});
    if (code == ENOENT) return {};
    started = true;
  }
}

Result<> delete_rows(const Object::Map& table, std::string_view keys) {
  while (!keys.empty()) {
    auto count = static_cast<uint32_t>(keys.size() / table.key_size);
    const int code = -bpf_map_delete_batch(table.fd, keys.begin(), &count, nullptr);
    if (code == 0) break;
    if (code != ENOENT && code != EBUSY) return system_failure(code, "cannot delete from a map");
    keys.remove_prefix((size_t{count} + (code == ENOENT ? 1 : 0)) * table.key_size);
  }
  return {};
}

bool add_zero_row(const Object::Map& table, std::string_view key) {
  if (table.fd < 0 || key.size() != table.key_size) return false;
  const std::string zeros(table.value_size, '\0');
  return bpf_map_update_elem(table.fd, key.begin(), zeros.data(), BPF_NOEXIST) == 0 || errno == EEXIST;
}

}  // namespace sonde::runtime
