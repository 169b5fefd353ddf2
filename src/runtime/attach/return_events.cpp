#include "runtime/attach/return_events.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "base/clock.h"
#include "base/text.h"
#include "host/kernel/perf_events.h"
#include "runtime/attach/kernel_addresses.h"
#include "runtime/process/command.h"
#include "runtime/process/outliving.h"

namespace sonde::runtime {
namespace {

// A group of events is this and a key, which is also the byte of kprobe_events that its owner locks.
constexpr std::string_view kGroupPrefix = "sonde_returns_";

struct flock lock_on(uint64_t key) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(key), .l_len = 1};
}

bool send(int definitions, std::string_view command) {
  return write(definitions, command.data(), command.size()) >= 0;
}

std::string removal_of(std::string_view group) { return fmt::format("-:{}/\n", group); }

// An event is busy until the kernel has closed its last descriptor. This is safe after fork().
void remove_group(int definitions, std::string_view removal, uint64_t patience) {
  const uint64_t deadline = now() + patience;
  while (!send(definitions, removal) && (errno == EBUSY || errno == EINTR) && now() < deadline)
    sleep_for(20 * kMillisecond);
}

[[noreturn]] void clean_up_after_parent(int lifeline, int definitions, std::string_view removal) {
  // What kills sonde by its process group or its name must spare this.
  setsid();
  prepare_to_outlive_parent("kprobe-cleaner",
                            std::array{std::min(lifeline, definitions), std::max(lifeline, definitions)});
  char nothing = 0;
  if (read(lifeline, &nothing, 1) == 0) remove_group(definitions, removal, 600 * kSecond);
  _exit(0);
}

}  // namespace

ReturnEvents::~ReturnEvents() {
  remove_all();
  if (cleaner_ <= 0) return;
  kill(cleaner_, SIGKILL);
  wait_for_child(cleaner_);
}

bool ReturnEvents::prepare() {
  if (std::exchange(is_prepared_, true)) return !group_.empty();
  Result<host::Tracefs> tracefs = host::Tracefs::open();
  if (!tracefs) return false;
  definitions_ = tracefs_.emplace(*std::move(tracefs)).open_to_append("kprobe_events");
  const uint64_t key = now();
  struct flock lock = lock_on(key);
  if (!definitions_ || fcntl(definitions_.get(), F_OFD_SETLK, &lock) != 0) return false;
  group_ = fmt::format("{}{}", kGroupPrefix, key);
  remove_abandoned();
  start_cleaner();
  return true;
}

void ReturnEvents::remove_abandoned() const {
  // Each line is like "r4096:GROUP/EVENT vfs_read".
  const std::string lines = tracefs_->read("kprobe_events").value_or("");
  std::set<std::string_view> groups;
  for (std::string_view line : split(lines, '\n')) {
    take_until(line, ':');
    if (line.starts_with(kGroupPrefix)) groups.insert(take_until(line, '/'));
  }
  for (const std::string_view group : groups) {
    const std::optional<uint64_t> key = to_unsigned(group.substr(kGroupPrefix.size()));
    struct flock lock = lock_on(key.value_or(0));
    if (key && fcntl(definitions_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK)
      send(definitions_.get(), removal_of(group));
  }
}

void ReturnEvents::start_cleaner() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Fd waiting(ends[0]);
  lifeline_ = Fd(ends[1]);
  const std::string removal = removal_of(group_);
  cleaner_ = fork();
  if (cleaner_ != 0) return;
  lifeline_.reset();
  clean_up_after_parent(waiting.get(), definitions_.get(), removal);
}

Fd ReturnEvents::open(uint32_t program, const artifact::Site& site, uint32_t slots, int cpu) {
  if (!prepare()) return {};
  // kprobe_profile shows the names of events without their groups.
  const std::string event = fmt::format("{}_{}", group_, programs_.size());
  const std::string place = site.symbol.empty() ? fmt::format("{:#x}", site.address) : kprobe_function(site);
  if (!send(definitions_.get(), fmt::format("r{}:{}/{} {}\n", slots, group_, event, place))) return {};
  programs_[event] = program;
  const std::optional<uint64_t> id =
      to_unsigned(trim(tracefs_->read(fmt::format("events/{}/{}/id", group_, event)).value_or("")));
  if (!id) return {};
  perf_event_attr attr{};
  attr.type = PERF_TYPE_TRACEPOINT;
  attr.config = *id;
  attr.disabled = 1;
  return host::open_perf_event(attr, -1, cpu);
}

void ReturnEvents::remove_all() {
  if (programs_.empty()) return;
  remove_group(definitions_.get(), removal_of(group_), kSecond);
  programs_.clear();
}

std::map<uint32_t, uint64_t> ReturnEvents::misses() const {
  std::map<uint32_t, uint64_t> misses;
  if (programs_.empty()) return misses;
  // Each line is an event, its hits and its misses.
  const std::string lines = tracefs_->read("kprobe_profile").value_or("");
  for (const std::string_view line : split(lines, '\n')) {
    const std::string_view words = trim(line);
    if (const auto event = programs_.find(words.substr(0, words.find(' '))); event != programs_.end())
      misses[event->second] += to_unsigned(words.substr(words.rfind(' ') + 1)).value_or(0);
  }
  return misses;
}

}  // namespace sonde::runtime
