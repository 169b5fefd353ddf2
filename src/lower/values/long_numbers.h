#pragma once

#include <cstddef>
#include <vector>

#include "lower/core/emitter.h"

// Unsigned integers of more than 64 bits in a probe.
namespace sonde::lower {

// Digits of 32 bits, the least significant first. A word then has room for the product of two digits and
// their carries, so the arithmetic needs no branch for the verifier to follow.
using Digits = std::vector<Word>;

Digits digits_of(Emitter& e, Word word);
// In memory a number is 64-bit words, the least significant first. `size` is in bytes.
Digits load_digits(Emitter& e, Address address, size_t size);
void store_digits(Emitter& e, Address address, const Digits& digits);

Digits long_product(Emitter& e, const Digits& a, const Digits& b);

struct LongDifference {
  Digits digits;     // wrapped, if it is negative
  Word is_negative;  // 0 or 1
};
// These take two numbers with equally many digits.
LongDifference long_difference(Emitter& e, const Digits& a, const Digits& b);
Digits long_distance(Emitter& e, const Digits& a, const Digits& b);

// The high word of a word's square.
Word high_square(Emitter& e, Word word);

// Adds two words to the number of `size` bytes at `cells`. Each cell is updated atomically, and whoever
// wraps one carries into the next, so racing additions all count. `high` is below 2^64 - 1.
void add_to_long_cells(Emitter& e, Address cells, size_t size, Word low, Word high = 0);

}  // namespace sonde::lower
