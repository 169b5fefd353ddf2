#include "host/kernel/cpus.h"

#include <fmt/core.h>
#include <linux/netlink.h>
#include <linux/perf_event.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

namespace sonde::host {

std::vector<int> parse_cpu_list(std::string_view text) {
  std::vector<int> cpus;
  for (const std::string_view range : split(trim(text), ',')) {
    const uint64_t first = to_unsigned(range.substr(0, range.find('-'))).value_or(0);
    const uint64_t last = to_unsigned(range.substr(range.find('-') + 1)).value_or(0);
    for (uint64_t cpu = first; cpu <= last; ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::vector<int> read_cpu_list(std::string_view name) {
  std::vector<int> cpus =
      parse_cpu_list(read_file(fmt::format("/sys/devices/system/cpu/{}", name)).value_or(""));
  if (!cpus.empty()) return cpus;
  cpus.resize(std::max(sysconf(_SC_NPROCESSORS_CONF), 1L));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

std::optional<PartialPmu> partial_pmu(uint32_t type, const std::string& devices) {
  // For its own names of events, the kernel finds each CPU's PMU.
  if (type < PERF_TYPE_RAW) return std::nullopt;
  for (const std::string& name : list_directory(devices).value_or(std::vector<std::string>())) {
    const auto text_of = [&](const char* file) {
      return read_file(fmt::format("{}/{}/{}", devices, name, file));
    };
    if (to_unsigned(trim(text_of("type").value_or(""))) != type) continue;
    if (const Result<std::string> cpus = text_of("cpus")) return PartialPmu{name, parse_cpu_list(*cpus)};
  }
  return std::nullopt;
}

// It begins as "online@/devices/system/cpu/cpu3", up to a NUL.
std::optional<CpuChange> parse_cpu_change(std::string_view message) {
  constexpr std::string_view kDevice = "/devices/system/cpu/cpu";
  message = message.substr(0, message.find('\0'));
  const std::string_view action = take_until(message, '@');
  if ((action != "online" && action != "offline") || !message.starts_with(kDevice)) return std::nullopt;
  const std::optional<uint64_t> cpu = to_unsigned(message.substr(kDevice.size()));
  if (!cpu) return std::nullopt;
  return CpuChange{.cpu = static_cast<int>(*cpu), .is_online = action == "online"};
}

CpuWatcher::CpuWatcher()
    : socket_(socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT)) {
  const sockaddr_nl from_kernel{.nl_family = AF_NETLINK, .nl_groups = 1};
  if (socket_ &&
      bind(socket_.get(), reinterpret_cast<const sockaddr*>(&from_kernel), sizeof(from_kernel)) != 0)
    socket_.reset();
  online_ = read_cpu_list("online");
}

std::vector<CpuChange> CpuWatcher::take_changes() {
  std::vector<CpuChange> changes;
  const auto note = [&](CpuChange change) {
    changes.push_back(change);
    std::erase(online_, change.cpu);
    if (change.is_online) online_.push_back(change.cpu);
  };
  bool has_heard_all = static_cast<bool>(socket_);
  std::array<char, 64> start{};
  while (socket_) {
    const ssize_t size = recv(socket_.get(), start.data(), start.size(), 0);
    if (size < 0 && errno != ENOBUFS) break;
    has_heard_all &= size >= 0;
    if (const auto change =
            size > 0 ? parse_cpu_change({start.data(), static_cast<size_t>(size)}) : std::nullopt)
      note(*change);
  }
  if (has_heard_all) return changes;
  const std::vector<int> online = read_cpu_list("online");
  for (const int cpu : std::vector(online_)) {
    if (!std::ranges::binary_search(online, cpu)) note({.cpu = cpu, .is_online = false});
  }
  for (const int cpu : online) {
    if (std::ranges::count(online_, cpu) == 0) note({.cpu = cpu, .is_online = true});
  }
  return changes;
}

}  // namespace sonde::host
