#include "symbols/perf_map.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <algorithm>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "host/kernel/processes.h"

namespace sonde::symbols {
namespace {

constexpr off_t kLargestMap = 256 << 20;

// Some compilers write 0x before their numbers. Zero if there is no number.
uint64_t take_hexadecimal(std::string_view& line) {
  const std::string_view word = take_until(line, ' ');
  return to_unsigned(word.substr(word.starts_with("0x") ? 2 : 0), 16).value_or(0);
}

}  // namespace

Symbol PerfMap::find(uint64_t address) {
  // Even a known address may have been reused by a line that was appended since.
  read_more();
  return search(address);
}

Symbol PerfMap::search(uint64_t address) const {
  auto entry = entries_.upper_bound(address);
  if (entry == entries_.begin()) return {};
  --entry;
  const uint64_t offset = address - entry->first;
  if (offset >= entry->second.size) return {};
  return {.name = entry->second.name, .offset = offset, .module = path_};
}

// A link, soft or hard, may have been made by another user than the file's owner. Opening a FIFO would block.
Fd PerfMap::open_if_believed(const std::string& path) const {
  const Fd handle(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!handle || fstat(handle.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1)
    return {};
  if (status.st_uid != 0 && (!users_ || std::ranges::count(users_(), status.st_uid) == 0)) return {};
  return Fd(open(path_of_descriptor(handle.get()).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

void PerfMap::read_more() {
  if (!file_) {
    if (now() < next_open_) return;
    next_open_ = now() + kSecond;
    path_ = fmt::format("/tmp/perf-{}.map", host::innermost_pid(pid_));
    file_ = open_if_believed(host::process_directory(pid_) + "/root" + path_);
    if (!file_) file_ = open_if_believed(fmt::format("/tmp/perf-{}.map", pid_));
  }
  if (!file_ || lseek(file_.get(), 0, SEEK_END) <= consumed_ || lseek(file_.get(), consumed_, SEEK_SET) < 0)
    return;
  std::string chunk = read_all(file_.get(), static_cast<size_t>(kLargestMap - consumed_)).value_or("");
  chunk.resize(chunk.rfind('\n') + 1);
  if (chunk.empty()) return;
  consumed_ += static_cast<off_t>(chunk.size());
  chunk.shrink_to_fit();
  add(std::move(chunk));
}

void PerfMap::add(std::string lines) {
  for (std::string_view text = chunks_.emplace_back(std::move(lines)); !text.empty();) {
    std::string_view line = take_until(text, '\n');
    const uint64_t start = take_hexadecimal(line);
    const uint64_t size = take_hexadecimal(line);
    if (size == 0 || start + size < start) continue;
    entries_.erase(entries_.lower_bound(start), entries_.lower_bound(start + size));
    entries_[start] = {.size = size, .name = line};
  }
}

}  // namespace sonde::symbols
