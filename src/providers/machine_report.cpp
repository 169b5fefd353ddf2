#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "host/host.h"
#include "host/kernel/perf_events.h"
#include "providers/list.h"

namespace sonde::providers {
namespace {

using host::Feature;
using Rows = std::vector<std::pair<std::string, bool>>;

// Two to a line.
std::string section(std::string_view title, const Rows& rows) {
  std::string text = fmt::format("\n{}\n", title);
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string cell = fmt::format("{}: {}", rows[i].first, rows[i].second ? "yes" : "no");
    const bool ends_line = i % 2 == 1 || i + 1 == rows.size();
    text += ends_line ? fmt::format("  {}\n", cell) : fmt::format("  {:<31}", cell);
  }
  return text;
}

Rows helper_rows(host::Host& host) {
  const auto has = [&](std::string_view name) {
    return host.kernel_enumerator(fmt::format("BPF_FUNC_{}", name)).has_value();
  };
  return {{"dpath", has("d_path")},
          {"get_tai_ns", has("ktime_get_tai_ns")},
          {"get_func_ip", has("get_func_ip")},
          {"lookup_percpu_elem", has("map_lookup_percpu_elem")}};
}

Rows event_rows(bool is_software, host::Host& host) {
  Rows rows;
  for (const host::GenericEvent& event : host::generic_events()) {
    if ((event.type == PERF_TYPE_SOFTWARE) != is_software) continue;
    const bool is_present = host.check_counter(event.name).has_value();
    if (is_present || event.type != PERF_TYPE_HW_CACHE) rows.emplace_back(event.name, is_present);
  }
  return rows;
}

}  // namespace

std::string describe_machine(const std::vector<std::string>& build, host::Host& host) {
  utsname system{};
  uname(&system);
  std::string text = fmt::format("System\n  OS: {} {} {}\n  Arch: {}\n  CPUs: {} online, {} possible\n",
                                 system.sysname, system.release, system.version, system.machine,
                                 host.online_cpus().size(), host.possible_cpus());
  if (const Result<> privileges = host.require(Feature::kPrivileges); !privileges) {
    text += fmt::format("  Note: {}, so some answers below are guesses\n", privileges.error().message);
  }
  text += "\nBuild\n";
  for (const std::string& line : build) text += fmt::format("  {}\n", line);
  text += fmt::format("  libbpf: {}\n  libdw (DWARF support): yes\n", libbpf_version_string());
  text += section("Kernel helpers", helper_rows(host));
  text += section("Kernel features", {{"btf", host.has(Feature::kBtf)},
                                      {"module btf", host.has(Feature::kModuleBtf)},
                                      {"uprobe refcount", host.has(Feature::kUprobes)},
                                      {"hardware counters", host.has(Feature::kHardwareCounters)}});
  text += section("Probe types", {{"kprobe", host.has(Feature::kKprobes)},
                                  {"tracepoint", host.has(Feature::kTracepoints)},
                                  {"uprobe", host.has(Feature::kUprobes)},
                                  {"fentry", host.has(Feature::kFentry)},
                                  {"kprobe_multi", host.has(Feature::kKprobeMulti)},
                                  {"uprobe_multi", host.has(Feature::kUprobeMulti)},
                                  {"kprobe_session", host.has(Feature::kKprobeSession)},
                                  {"iter", host.has(Feature::kIterators)},
                                  {"watchpoint", host.has(Feature::kWatchpoints)}});
  text += section("Software events", event_rows(true, host));
  return text + section("Hardware events", event_rows(false, host));
}

}  // namespace sonde::providers
