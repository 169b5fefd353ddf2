#pragma once

#include <sys/types.h>

#include <csignal>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::test {

using Words = std::vector<std::string>;

struct Launch {
  Words env;              // NAME=value, on top of our own environment
  std::string input;      // standard input
  std::string directory;  // empty for our own
  int timeout_s = 60;     // only against hangs; five times as long in a guest
};

struct Outcome {
  int status = 0;  // the exit status, or minus the signal that ended it
  bool timed_out = false;
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A program running in the background, in a session of its own, with its output collected.
// Destroying it kills the program's whole process group.
class Process {
 public:
  explicit Process(const Words& command, const Launch& launch = {});
  Process(Process&&) noexcept;
  Process& operator=(Process&&) noexcept;
  ~Process();

  [[nodiscard]] pid_t pid() const;
  [[nodiscard]] Outcome so_far() const;

  // Waits until the text is in standard output or error. False if the program ends or times out first.
  [[nodiscard]] bool wait_for(std::string_view text) const;
  [[nodiscard]] bool wait_until_attached() const;  // for a sonde without -q

  void send(int signal) const;
  Outcome finish();                   // waits for the end
  Outcome stop(int signal = SIGINT);  // send(), then finish()

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sonde::test
