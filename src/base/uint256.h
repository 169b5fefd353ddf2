#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace sonde {

// An integer whose arithmetic wraps at 2^256, so a negative result comes out in two's complement.
class Uint256 {
 public:
  explicit Uint256(uint64_t value = 0) : words_{value} {}
  // Words are in rising order of significance, here and in low_words().
  template <size_t kCount>
  explicit Uint256(const std::array<uint64_t, kCount>& words) {
    static_assert(kCount <= kWords);
    std::ranges::copy(words, words_.begin());
  }

  template <size_t kCount>
  [[nodiscard]] std::array<uint64_t, kCount> low_words() const {
    static_assert(kCount <= kWords);
    std::array<uint64_t, kCount> words{};
    std::copy_n(words_.begin(), kCount, words.begin());
    return words;
  }
  [[nodiscard]] bool is_negative() const { return words_.back() >> 63 != 0; }

  friend Uint256 operator+(Uint256 a, const Uint256& b) {
    DoubleWord carry = 0;
    for (size_t i = 0; i < kWords; ++i)
      a.words_[i] = take_word(carry += DoubleWord{a.words_[i]} + b.words_[i]);
    return a;
  }
  friend Uint256 operator-(Uint256 a, const Uint256& b) {
    DoubleWord carry = 1;
    for (size_t i = 0; i < kWords; ++i)
      a.words_[i] = take_word(carry += DoubleWord{a.words_[i]} + ~b.words_[i]);
    return a;
  }
  friend Uint256 operator*(const Uint256& a, const Uint256& b) {
    Uint256 product;
    for (size_t i = 0; i < kWords; ++i) {
      if (a.words_[i] == 0) continue;
      DoubleWord carry = 0;
      for (size_t j = 0; i + j < kWords; ++j) {
        carry += (DoubleWord{a.words_[i]} * b.words_[j]) + product.words_[i + j];
        product.words_[i + j] = take_word(carry);
      }
    }
    return product;
  }

 private:
  using DoubleWord = unsigned __int128;
  static constexpr size_t kWords = 4;

  // Gives the low word, and leaves what carries over to the next.
  static uint64_t take_word(DoubleWord& sum) {
    const auto word = static_cast<uint64_t>(sum);
    sum >>= 64;
    return word;
  }

  std::array<uint64_t, kWords> words_{};
};

}  // namespace sonde
