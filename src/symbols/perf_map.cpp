#include "symbols/perf_map.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <algorithm>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "host/kernel/processes.h"
#include "symbols/jit_dump.h"

namespace sonde::symbols {
namespace {

constexpr off_t kLargestMap = 256 << 20;
constexpr size_t kMostKeptBytes = size_t{2} * kLargestMap;

// Some compilers write 0x before their numbers. Zero if there is no number.
uint64_t take_hexadecimal(std::string_view& line) {
  const std::string_view word = take_until(line, ' ');
  return to_unsigned(word.substr(word.starts_with("0x") ? 2 : 0), 16).value_or(0);
}

}  // namespace

Symbol PerfMap::find(uint64_t address) {
  // Even a known address may have been reused by a line that was appended since.
  read_more();
  read_dump();
  return search(address);
}

bool PerfMap::is_bloated() const {
  constexpr size_t kSmall = 16 << 20;
  return kept_bytes_ > std::max(kSmall, static_cast<size_t>(2 * (consumed_ + consumed_of_dump_)));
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

void PerfMap::open_map() {
  if (now() < next_open_) return;
  next_open_ = now() + kSecond;
  const std::string name = fmt::format(
      "/perf-{}.map", files_ && files_->own_pid != 0 ? files_->own_pid : host::innermost_pid(pid_));
  path_ = "/tmp" + name;
  const bool is_held = files_ && files_->own_tmp;
  Fd file = open_if_believed(
      (is_held ? path_of_descriptor(files_->own_tmp.get()) : host::process_directory(pid_) + "/root/tmp") +
      name);
  if (!file) file = open_if_believed(fmt::format("/tmp/perf-{}.map", pid_));
  if (!file) return;
  file_ = std::move(file);
  consumed_ = 0;
}

// As the JVM does, each time that it is asked for a map.
bool PerfMap::was_rewritten() const {
  std::string bytes(last_consumed_.size(), '\0');
  const auto size = static_cast<ssize_t>(bytes.size());
  return pread(file_.get(), bytes.data(), bytes.size(), consumed_ - size) != size || bytes != last_consumed_;
}

void PerfMap::read_more() {
  constexpr size_t kComparedBytes = 4096;
  struct stat status{};
  if (!file_ || (fstat(file_.get(), &status) == 0 && status.st_nlink == 0)) open_map();
  if (!file_ || fstat(file_.get(), &status) != 0 ||
      std::exchange(version_, version_of(status)) == version_of(status))
    return;
  // The old names stay for the code that has gone since, where no new line takes their place.
  if (consumed_ != 0 && was_rewritten()) consumed_ = 0;
  if (lseek(file_.get(), consumed_, SEEK_SET) < 0) return;
  std::string chunk = read_all(file_.get(), static_cast<size_t>(kLargestMap - consumed_)).value_or("");
  chunk.resize(chunk.rfind('\n') + 1);
  if (chunk.empty()) return;
  consumed_ += static_cast<off_t>(chunk.size());
  last_consumed_ = chunk.substr(chunk.size() - std::min(chunk.size(), kComparedBytes));
  chunk.shrink_to_fit();
  add(std::move(chunk));
}

void PerfMap::read_dump() {
  if (!files_ || !files_->dump) return;
  const auto named = [&](uint64_t start, uint64_t size, std::string_view name) {
    if (kept_bytes_ > kMostKeptBytes) return;
    kept_bytes_ += name.size() + sizeof(Entry);
    insert(start, {.size = size, .name = chunks_.emplace_back(name)});
  };
  const auto moved = [&](uint64_t from, uint64_t to) {
    if (const auto found = entries_.find(from); found != entries_.end()) insert(to, found->second);
  };
  consumed_of_dump_ = read_jit_dump(files_->dump.get(), consumed_of_dump_, named, moved);
}

void PerfMap::insert(uint64_t start, Entry entry) {
  if (entry.size == 0 || start + entry.size < start) return;
  entries_.erase(entries_.lower_bound(start), entries_.lower_bound(start + entry.size));
  entries_[start] = entry;
}

void PerfMap::add(std::string lines) {
  kept_bytes_ += lines.size();
  for (std::string_view text = chunks_.emplace_back(std::move(lines)); !text.empty();) {
    std::string_view line = take_until(text, '\n');
    const uint64_t start = take_hexadecimal(line);
    const uint64_t size = take_hexadecimal(line);
    insert(start, {.size = size, .name = line});
  }
}

}  // namespace sonde::symbols
