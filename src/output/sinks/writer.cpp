#include "output/sinks/writer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/lendable_lock.h"

namespace sonde::output {

namespace {
constexpr size_t kBatchSize = size_t{64} * 1024;  // what a pipe holds
}

Writer::Writer(int fd, Buffering buffering)
    : batch_size_(buffering == Buffering::kNone ? 1 : kBatchSize),
      fd_(fd),
      buffering_(buffering),
      is_terminal_(isatty(fd) == 1) {}

void Writer::write(std::string_view record) {
  buffer_.put(record);
  end_record();
}

void Writer::idle() {
  if (buffering_ != Buffering::kLine) return;
  const size_t last_newline = buffer_.view().rfind('\n');
  // On a terminal a prompt or a row of dots should show before its line is complete.
  if (is_terminal_) {
    flush();
  } else if (last_newline != std::string_view::npos) {
    write_prefix(last_newline + 1);
  }
}

void Writer::flush() { write_prefix(buffer_.size()); }

void Writer::set_trailer(std::string trailer) {
  trailer_ = std::move(trailer);
  struct stat status{};
  rewrites_trailer_ =
      fstat(fd_, &status) == 0 && S_ISREG(status.st_mode) && (fcntl(fd_, F_GETFL) & O_APPEND) == 0;
}

void Writer::finish() {
  rewrites_trailer_ = false;
  buffer_.put(std::exchange(trailer_, {}));
  flush();
}

void Writer::write_prefix(size_t size) {
  if (fd_ < 0 || size == 0) return;
  const std::string_view bytes = buffer_.view().substr(0, size);
  if (rewrites_trailer_) {
    write_bytes(std::string(bytes) + trailer_);
    if (error_ == 0 && lseek(fd_, -static_cast<off_t>(trailer_.size()), SEEK_CUR) < 0) error_ = errno;
  } else {
    write_bytes(bytes);
  }
  buffer_.drop_front(size);
}

void Writer::write_bytes(std::string_view bytes) {
  std::string_view rest = bytes;
  while (!rest.empty() && error_ == 0) {
    const BlockingCall blocking;
    const ssize_t written = ::write(fd_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (errno == EAGAIN) {  // whoever shares the descriptor has made it non-blocking
      pollfd ready{.fd = fd_, .events = POLLOUT};
      poll(&ready, 1, -1);
    } else if (errno != EINTR) {
      error_ = errno;
    }
  }
}

Result<> Writer::status() const {
  if (error_ != 0) return system_failure(error_, "cannot write the output");
  return {};
}

std::string Writer::take() {
  std::string text = buffer_.str();
  buffer_.clear();
  return text;
}

}  // namespace sonde::output
