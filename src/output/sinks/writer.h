#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "output/print/buffer.h"

namespace sonde::output {

// Output to a descriptor, or to memory. After a failed write it drops everything.
class Writer {
 public:
  enum class Buffering : uint8_t {
    kNone,  // a write for each record
    kLine,  // whole lines, whenever the reader has caught up
    kFull,  // when the buffer is full, and at the end
  };

  Writer() = default;                   // keeps everything for take()
  Writer(int fd, Buffering buffering);  // does not own `fd`

  void write(std::string_view record);
  // The reader calls this before it sleeps: it writes what the buffering mode says is due.
  void idle();
  void flush();
  // The first failure, whose code is EPIPE for a closed pipe. SIGPIPE must be ignored.
  [[nodiscard]] Result<> status() const;
  [[nodiscard]] bool failed() const { return error_ != 0; }
  // For output that has failed on another way than through this.
  void fail(int code) { error_ = code; }

  // What must follow the last record. A regular file has it after every write, so that it is complete even if
  // the process is killed.
  void set_trailer(std::string trailer);
  // Flushes, and writes the trailer for good.
  void finish();

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] bool is_terminal() const { return is_terminal_; }
  std::string take();

  // To format in place: append to buffer(), then call end_record().
  Buffer& buffer() { return buffer_; }
  void end_record() {
    if (buffer_.size() >= batch_size_) flush();
  }

 private:
  void write_prefix(size_t size);
  void write_bytes(std::string_view bytes);

  Buffer buffer_;
  std::string trailer_;
  bool rewrites_trailer_ = false;
  size_t batch_size_ = SIZE_MAX;
  int fd_ = -1;
  int error_ = 0;
  Buffering buffering_ = Buffering::kFull;
  bool is_terminal_ = false;
};

}  // namespace sonde::output
