#include "runtime/progress.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "base/fd.h"

namespace sonde::runtime {
namespace {

// What arrives up to and including the mark.
std::string read_through(int terminal, std::string_view mark) {
  std::string text;
  char byte = 0;
  while (!text.ends_with(mark) && read(terminal, &byte, 1) == 1) text += byte;
  return text;
}

TEST(ProgressLine, SlowWorkShowsOnATerminalAndIsErasedAfterwards) {
  const Fd terminal(posix_openpt(O_RDWR | O_NOCTTY));
  if (!terminal || grantpt(terminal.get()) != 0 || unlockpt(terminal.get()) != 0)
    GTEST_SKIP() << "needs a pseudo-terminal";
  const Fd screen(open(ptsname(terminal.get()), O_WRONLY | O_NOCTTY));
  const Fd real_stderr(dup(STDERR_FILENO));
  dup2(screen.get(), STDERR_FILENO);
  std::string shown;
  {
    const Progress progress("Attaching probes", 7, true);
    shown = read_through(terminal.get(), "\033[K\r");
  }
  dup2(real_stderr.get(), STDERR_FILENO);
  EXPECT_EQ(shown, "\rAttaching probes: 0 of 7\033[K\r");
  EXPECT_TRUE(read_through(terminal.get(), "\033[K").ends_with("\033[K"));
}

}  // namespace
}  // namespace sonde::runtime
