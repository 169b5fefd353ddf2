#include <gtest/gtest.h>

#include <random>

#include "lower/context/thread_counters.h"

namespace sonde::lower {
namespace {

// The builder folds constants with the operations that it would emit.
uint64_t scaled(uint64_t count, uint64_t enabled, uint64_t running) {
  mir::Builder builder("scale");
  const Word result = scale_count(builder, count, enabled, running);
  EXPECT_TRUE(result.is_constant());
  return result.value();
}

TEST(ScaledCounts, AreTheCountTimesEnabledOverRunning) {
  EXPECT_EQ(scaled(1000, 50, 50), 1000U);
  EXPECT_EQ(scaled(1000, 100, 25), 4000U);
  EXPECT_EQ(scaled(1000, 3, 2), 1500U);
  EXPECT_EQ(scaled(10, 4, 3), 13U);
  EXPECT_EQ(scaled(0, 9, 1), 0U);
  EXPECT_EQ(scaled(7, 1'000'000'000'000, 1), 7'000'000'000'000U);
}

TEST(ScaledCounts, DoNotOverflowInLongSpans) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 10'000; ++i) {
    // Up to 800 days at up to 8 events a nanosecond, counted for at least an eighth of the time.
    const uint64_t running = (random() >> (8 + random() % 56)) + 1;
    const uint64_t enabled = running + (random() % (7 * running));
    const uint64_t count = random() % (8 * running);
    const auto exact = static_cast<uint64_t>(static_cast<__uint128_t>(count) * enabled / running);
    const uint64_t result = scaled(count, enabled, running);
    const uint64_t error = std::max(exact, result) - std::min(exact, result);
    ASSERT_LE(error, running >> 32 == 0 ? 0 : (exact / 1'000'000'000) + 1)
        << count << " " << enabled << " " << running;
  }
}

}  // namespace
}  // namespace sonde::lower
