#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace sonde::runtime {

// Owns memory that is shared with the kernel or with a child.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (data_ != nullptr) munmap(data_, size_);
  }

  // A descriptor of -1 gives zeroed memory.
  static Result<Mapping> of(int fd, size_t size, size_t offset = 0, int protection = PROT_READ | PROT_WRITE) {
    Mapping mapping;
    void* const data = mmap(nullptr, size, protection, fd < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED, fd,
                            static_cast<off_t>(offset));
    if (data == MAP_FAILED) return system_failure(errno, "cannot map {} bytes of shared memory", size);
    mapping.data_ = data;
    mapping.size_ = size;
    return mapping;
  }

  template <typename T>
  [[nodiscard]] T* at(size_t offset = 0) const {
    return static_cast<T*>(static_cast<void*>(static_cast<char*>(data_) + offset));
  }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

// A word that running programs read or write too.
template <typename T>
std::atomic_ref<T> shared(T& word) {
  return std::atomic_ref<T>(word);
}

// The value at `offset`. Bytes beyond the end are zero, as the ABI says of short records.
template <typename T>
T read_as(std::string_view bytes, size_t offset = 0) {
  T value{};
  if (offset < bytes.size()) std::memcpy(&value, &bytes[offset], std::min(sizeof(T), bytes.size() - offset));
  return value;
}

template <typename T>
std::string_view bytes_of(const T& value) {
  return {static_cast<const char*>(static_cast<const void*>(&value)), sizeof(T)};
}

// Pointers cross the system call boundary as 64-bit numbers.
inline uint64_t address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);  // NOLINT(*-reinterpret-cast)
}

}  // namespace sonde::runtime
