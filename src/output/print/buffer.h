#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

namespace sonde::output {

// Growing text. Unlike std::string, its appends inline and it can be written into without being zeroed.
class Buffer {
 public:
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }
  [[nodiscard]] std::string str() const { return std::string(view()); }
  void clear() { size_ = 0; }
  void truncate(size_t size) { size_ = size; }
  void drop_front(size_t count);

  // Adds `count` bytes for the caller to fill.
  char* extend(size_t count) {
    if (size_ + count >= capacity_) grow(count);
    char* const at = data_.get() + size_;
    size_ += count;
    return at;
  }
  void put(char c) { *extend(1) = c; }
  void put(std::string_view text) {
    if (!text.empty()) std::memcpy(extend(text.size()), text.data(), text.size());
  }
  void fill(char c, size_t count) { std::memset(extend(count), c, count); }
  // Inserts `count` spaces before the byte at `position`.
  void indent(size_t position, size_t count);

  void put_unsigned(uint64_t value);
  void put_signed(int64_t value);
  void put_integer(uint64_t bits, bool is_signed) {
    if (is_signed) {
      put_signed(static_cast<int64_t>(bits));
    } else {
      put_unsigned(bits);
    }
  }
  void put_hex(uint64_t value, size_t least_digits = 1);

 private:
  void grow(size_t count);

  std::unique_ptr<char[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace sonde::output
