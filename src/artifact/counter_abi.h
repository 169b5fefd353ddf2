#pragma once

namespace sonde::abi {

// A u64 in .rodata: 1 where programs may call bpf_perf_event_read_value(), which Debian's 6.12 refuses.
// Without it they cannot tell that a counter was multiplexed, so the runtime pins the counters: one that
// finds no room then fails to read, rather than count too little.
inline constexpr const char* kReadsCounterTimes = "__bt__reads_counter_times";

}  // namespace sonde::abi
