#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/result.h"

namespace sonde {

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

// Atomic access to a word that running BPF programs also read or write.
template <typename T>
std::atomic_ref<T> shared(T& word) {
  return std::atomic_ref<T>(word);
}

}  // namespace sonde
