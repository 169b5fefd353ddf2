#include <linux/bpf.h>

#include <cstddef>

#include "artifact/abi.h"
#include "artifact/value_abi.h"
#include "builtins/families.h"
#include "lower/values/storage.h"
#include "lower/values/traps.h"

namespace sonde::builtins {
namespace {

Word tai_offset(Emitter& e) { return e.late({.kind = artifact::Constant::Kind::kTaiOffset}); }

Value lower_nsecs(Call& call) {
  Emitter& e = call.e;
  if (call.size() > 0 && !call[0].is(Form::kKeyword))
    return call.wrong_argument(0, "boot, monotonic, tai or sw_tai");
  const std::string clock = call.size() > 0 ? call[0].text : "boot";
  if (clock == "monotonic") return lower::as_moment(e.unsigned_value(e.helper(BPF_FUNC_ktime_get_ns)));
  if (clock == "tai") return lower::as_moment(e.unsigned_value(e.helper(BPF_FUNC_ktime_get_tai_ns)));
  const Word since_boot = e.helper(BPF_FUNC_ktime_get_boot_ns);
  return lower::as_moment(e.unsigned_value(clock == "boot" ? since_boot : e.add(since_boot, tai_offset(e))));
}

Value lower_elapsed(Call& call) {
  Emitter& e = call.e;
  const Word now = e.helper(BPF_FUNC_ktime_get_boot_ns);
  return lower::as_interval(
      e.unsigned_value(e.subtract(now, e.load(e.unit.state(offsetof(abi::State, start_time))))));
}

Value lower_strftime(Call& call) {
  Emitter& e = call.e;
  // No machine has been up for 30 years, so a time beyond that is one of the TAI clocks.
  constexpr uint64_t kLongestUptime = 1'000'000'000'000'000'000;
  const Word time = call[1].word;
  const Type type = e.types.opaque(Kind::kTimestamp);
  const Address stamp = lower::make_slot(e, "timestamp", type);
  e.store(stamp, e.unit.text(call[0].text));
  e.store(stamp + offsetof(abi::DescribedNumber, number),
          e.select(e.less(kLongestUptime, time, true), e.subtract(time, tai_offset(e)), time));
  return lower::memory_value(type, stamp);
}

}  // namespace

Family time_family() {
  return {"Time",
          {
              {.name = "nsecs",
               .parameters = {param::optional("clock", Accepts::kValue)},
               .result = "uint64",
               .flags = kPure,
               .keywords = {"boot", "monotonic", "tai", "sw_tai"},
               .help = "Nanoseconds of the clock `boot` (the default), `monotonic`, `tai` or `sw_tai`.",
               .lower = lower_nsecs},
              {.name = "elapsed",
               .result = "uint64",
               .flags = kPure,
               .help = "Nanoseconds since the script began.",
               .lower = lower_elapsed},
              {.name = "jiffies",
               .result = "uint64",
               .flags = kPure,
               .help = "The kernel's tick count.",
               .lower = [](Call& call) { return call.e.unsigned_value(call.e.helper(BPF_FUNC_jiffies64)); }},
              {.name = "strftime",
               .parameters = {param::required("format", Accepts::kConstantString),
                              param::required("nsecs", Accepts::kInteger)},
               .result = "printable",
               .flags = kPure,
               .help = "That moment as local time, formatted by strftime(3); `%f` gives microseconds.",
               .lower = lower_strftime},
          }};
}

}  // namespace sonde::builtins
