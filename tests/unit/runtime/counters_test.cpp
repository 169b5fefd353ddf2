#include "runtime/attach/counters.h"

#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

namespace sonde::runtime {
namespace {

uint64_t count_of(const Fd& counter) {
  std::array<uint64_t, 2> words{};
  EXPECT_GT(read(counter.get(), words.data(), sizeof(words)), 0);
  return words[0];
}

TEST(CounterGroups, StartAndStopWithTheirLeader) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  const auto host = host::make_system_host({});
  const auto counters = open_counters_on(host->online_cpus().front(), {"page-faults", "cpu-clock"}, *host);
  ASSERT_TRUE(counters);
  const Fd& clock = counters->at(1);
  const uint64_t started = count_of(clock);
  usleep(1000);
  ASSERT_EQ(ioctl(counters->at(0).get(), PERF_EVENT_IOC_DISABLE, 0), 0);
  const uint64_t stopped = count_of(clock);
  EXPECT_GT(stopped, started);
  usleep(1000);
  EXPECT_EQ(count_of(clock), stopped);
}

}  // namespace
}  // namespace sonde::runtime
