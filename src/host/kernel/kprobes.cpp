#include "host/kernel/kprobes.h"

#include <linux/perf_event.h>

#include <algorithm>
#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"
#include "host/host.h"
#include "host/kernel/known_faults.h"
#include "host/kernel/perf_events.h"
#include "host/kernel/tracefs.h"

namespace sonde::host {
namespace {

bool shows_addresses() {
  constexpr size_t kSomeLines = 2048;
  const std::string text = read_file("/proc/kallsyms", kSomeLines).value_or("");
  const std::vector<KernelSymbol> symbols = parse_kallsyms(text);
  return !symbols.empty() && symbols.back().address != 0;
}

}  // namespace

Result<uint32_t> probe_event_type(std::string_view source) {
  const std::string text = TRY(read_file(fmt::format("/sys/bus/event_source/devices/{}/type", source)));
  return static_cast<uint32_t>(to_unsigned(trim(text)).value_or(0));
}

// A kernel that has count_mod_symbols() refuses a kprobe on a shared name with EADDRNOTAVAIL, and one on an
// unknown name with ENOENT, before it looks at the rest of the request. The rest is a return probe at an
// offset, so nothing is ever attached.
SymbolCount ask_for_symbol(const std::string& name, Host& host) {
  const Result<uint32_t> type = probe_event_type("kprobe");
  if (!type || !host.has_kfunc("count_mod_symbols")) return SymbolCount::kUnknown;
  perf_event_attr attr{};
  attr.type = *type;
  attr.config = 1;
  attr.kprobe_func = address_of(name.c_str());
  attr.probe_offset = 1;
  attr.disabled = 1;
  if (open_perf_event(attr, 0, -1)) return SymbolCount::kUnknown;
  if (errno == ENOENT) return SymbolCount::kNone;
  return errno == EINVAL ? SymbolCount::kOne : SymbolCount::kUnknown;
}

// Its lines are "0xSTART-0xEND\tNAME [MODULE]".
std::vector<std::string> read_kprobe_blacklist() {
  const Fd debugfs = mount_detached("debugfs");
  const std::string root = debugfs ? path_of_descriptor(debugfs.get()) : "/sys/kernel/debug";
  const std::string text = read_file(root + "/kprobes/blacklist").value_or("");
  std::vector<std::string> names;
  for (std::string_view line : split(text, '\n')) {
    take_until(line, '\t');
    names.emplace_back(take_until(line, ' '));
  }
  std::ranges::sort(names);
  return names;
}

bool links_count_misses() { return running_kernel_version() >= KernelVersion{6, 7, 0}; }

bool return_links_have_pool(Host& host) { return host.has_kfunc("fprobe_exit_handler"); }

// A pool is enlarged by naming a function many times over, which can be done only by its address.
bool has_roomy_return_links(Host& host) {
  return links_count_misses() && host.has(Feature::kKprobeMulti) && host.has(Feature::kBtf) &&
         (!return_links_have_pool(host) || shows_addresses());
}

}  // namespace sonde::host
