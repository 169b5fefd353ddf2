#include "output/print/buffer.h"

#include <algorithm>
#include <charconv>

namespace sonde::output {

namespace {
constexpr size_t kMostDigits = 20;
}

void Buffer::grow(size_t count) {
  capacity_ = std::max({size_ + count + 1, capacity_ * 2, size_t{256}});
  auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
  if (size_ != 0) std::memcpy(larger.get(), data_.get(), size_);
  data_ = std::move(larger);
}

void Buffer::drop_front(size_t count) {
  size_ -= count;
  if (size_ != 0) std::memmove(data_.get(), data_.get() + count, size_);
}

void Buffer::indent(size_t position, size_t count) {
  const size_t moved = size_ - position;
  extend(count);
  char* const at = data_.get() + position;
  std::memmove(at + count, at, moved);
  std::memset(at, ' ', count);
}

void Buffer::put_unsigned(uint64_t value) {
  char* const at = extend(kMostDigits);
  size_ = std::to_chars(at, at + kMostDigits, value).ptr - data_.get();
}

void Buffer::put_signed(int64_t value) {
  char* const at = extend(kMostDigits);
  size_ = std::to_chars(at, at + kMostDigits, value).ptr - data_.get();
}

void Buffer::put_hex(uint64_t value, size_t least_digits) {
  const size_t digits = std::max<size_t>(least_digits, (67 - __builtin_clzll(value | 1)) / 4);
  char* const at = extend(digits);
  for (size_t i = digits; i-- > 0; value >>= 4) at[i] = "0123456789abcdef"[value & 15];
}

}  // namespace sonde::output
