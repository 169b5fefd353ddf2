#include "lower/values/long_numbers.h"

namespace sonde::lower {
namespace {

constexpr uint32_t kDigitBits = 32;
constexpr int64_t kWordSize = sizeof(uint64_t);

Word low_digit(Emitter& e, Word word) { return e.bit_and(word, UINT32_MAX); }
Word high_digit(Emitter& e, Word word) { return e.shift_right(word, kDigitBits); }

}  // namespace

Digits digits_of(Emitter& e, Word word) { return {low_digit(e, word), high_digit(e, word)}; }

Digits load_digits(Emitter& e, Address address, size_t size) {
  Digits digits;
  for (int64_t offset = 0; offset < static_cast<int64_t>(size); offset += kWordSize) {
    for (const Word digit : digits_of(e, e.load(address + offset))) digits.push_back(digit);
  }
  return digits;
}

void store_digits(Emitter& e, Address address, const Digits& digits) {
  for (size_t i = 0; i + 1 < digits.size(); i += 2) {
    e.store(address, e.bit_or(digits[i], e.shift_left(digits[i + 1], kDigitBits)));
    address = address + kWordSize;
  }
}

Digits long_product(Emitter& e, const Digits& a, const Digits& b) {
  Digits product(a.size() + b.size());
  for (size_t i = 0; i < a.size(); ++i) {
    Word carry = 0;
    for (size_t j = 0; j < b.size(); ++j) {
      const Word sum = e.add(e.add(e.multiply(a[i], b[j]), product[i + j]), carry);
      product[i + j] = low_digit(e, sum);
      carry = high_digit(e, sum);
    }
    product[i + b.size()] = carry;
  }
  return product;
}

LongDifference long_difference(Emitter& e, const Digits& a, const Digits& b) {
  Digits digits;
  Word borrow = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const Word difference = e.subtract(e.subtract(a[i], b[i]), borrow);
    digits.push_back(low_digit(e, difference));
    borrow = e.shift_right(difference, 63);
  }
  return {.digits = digits, .is_negative = borrow};
}

// To negate a number is to flip its bits and subtract all ones.
Digits long_distance(Emitter& e, const Digits& a, const Digits& b) {
  LongDifference difference = long_difference(e, a, b);
  const Word ones = low_digit(e, e.subtract(0, difference.is_negative));
  for (Word& digit : difference.digits) digit = e.bit_xor(digit, ones);
  return long_difference(e, difference.digits, Digits(a.size(), ones)).digits;
}

// The square is high^2 * 2^64 + high * low * 2^33 + low^2.
Word high_square(Emitter& e, Word word) {
  const Word high = high_digit(e, word);
  const Word low = low_digit(e, word);
  const Word carried = e.shift_right(e.multiply(low, low), kDigitBits + 1);
  const Word middle = e.shift_right(e.add(e.multiply(high, low), carried), kDigitBits - 1);
  return e.add(e.multiply(high, high), middle);
}

void add_to_long_cells(Emitter& e, Address cells, size_t size, Word low, Word high) {
  if (size == sizeof(uint64_t)) {
    e.atomic(mir::Op::kAtomicAdd, cells, low);
    return;
  }
  const Word has_wrapped = e.less(e.add(e.fetch_add(cells, low), low), low);
  const Word rest = e.add(high, has_wrapped);
  e.when(rest, [&] { add_to_long_cells(e, cells + kWordSize, size - sizeof(uint64_t), rest); });
}

}  // namespace sonde::lower
