#include "runtime/collect/cat.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/fd.h"
#include "base/lendable_lock.h"

namespace sonde::runtime {
namespace {

// Even with O_NONBLOCK, any of these calls can wait for a file server.
template <typename Call>
auto blocking(Call call) {
  const BlockingCall blocking;
  return call();
}

}  // namespace

Result<FileStart> read_for_cat(const std::string& path, size_t limit, Patience::Wait& wait,
                               const std::function<void()>& before_waiting) {
  const Fd file(blocking([&] { return open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC); }));
  struct stat status{};
  if (!file || blocking([&] { return fstat(file.get(), &status); }) != 0)
    return system_failure(errno, "cannot open '{}'", path);

  FileStart start;
  std::array<char, 16384> chunk{};
  // A FIFO reads as empty until its first writer comes, but poll() waits for that writer.
  bool must_wait = S_ISFIFO(status.st_mode);
  while (start.bytes.size() < limit) {
    if (must_wait) before_waiting();
    start.was_cut_short = must_wait && !wait.until_readable(file.get());
    if (start.was_cut_short) break;
    const size_t wanted = std::min(chunk.size(), limit - start.bytes.size());
    const ssize_t size = blocking([&] { return read(file.get(), chunk.data(), wanted); });
    if (size == 0) break;
    must_wait = size < 0;
    if (size > 0) start.bytes.append(chunk.data(), static_cast<size_t>(size));
    if (size < 0 && errno != EAGAIN && errno != EINTR) return system_failure(errno, "cannot read '{}'", path);
  }
  return start;
}

}  // namespace sonde::runtime
