#include "mir/print.h"

#include <gtest/gtest.h>
#include <linux/bpf.h>

#include "support/mir_sketch.h"

namespace sonde::mir {
namespace {

TEST(MirPrinter, ShowsMapsSlotsAndBlocks) {
  Sketch s;
  const Address time = s.slot({.name = "time", .size = 16, .first = 1, .last = 3});
  const Reg now = s.helper(BPF_FUNC_ktime_get_ns);
  s.when(now, [&] { s.store(time + 8, now, 4); });
  s.finish(s.number(0));
  const Module module{
      .routines = {s.routine},
      .maps = {
          {.name = "AT_x", .type = BPF_MAP_TYPE_HASH, .key_size = 8, .value_size = 16, .max_entries = 2}}};
  EXPECT_EQ(print(module), R"(map AT_x: hash(key=8, value=16, entries=2)

program probe
  slot time.0: 16 bytes, alive [1, 3)
 start.0:
    %1 = helper ktime_get_ns
    branch block.1 else block.2 on %1
 block.1:
    store.4 [time.0+8] %1
    jump block.2
 block.2:
    %2 = constant 0
    return %2
)");
}

}  // namespace
}  // namespace sonde::mir
