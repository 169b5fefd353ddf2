#include "builtins/constants.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/text.h"

namespace sonde::builtins {

const std::map<std::string, int64_t, std::less<>>& constants() {
  static const auto kConstants = [] {
#define NAMED(macro) {#macro, macro}
    std::map<std::string, int64_t, std::less<>> all = {
        NAMED(O_RDONLY),
        NAMED(O_WRONLY),
        NAMED(O_RDWR),
        NAMED(O_ACCMODE),
        NAMED(O_CREAT),
        NAMED(O_EXCL),
        NAMED(O_NOCTTY),
        NAMED(O_TRUNC),
        NAMED(O_APPEND),
        NAMED(O_NONBLOCK),
        NAMED(O_NDELAY),
        NAMED(O_DSYNC),
        NAMED(O_SYNC),
        NAMED(O_ASYNC),
        NAMED(O_DIRECT),
        NAMED(O_DIRECTORY),
        NAMED(O_NOFOLLOW),
        NAMED(O_NOATIME),
        NAMED(O_CLOEXEC),
        NAMED(O_PATH),
        NAMED(O_TMPFILE),
        NAMED(AT_FDCWD),
        NAMED(AF_UNIX),
        NAMED(AF_INET),
        NAMED(AF_INET6),
        NAMED(AF_NETLINK),
        NAMED(AF_PACKET),
        NAMED(EWOULDBLOCK),
        NAMED(ENOTSUP),
        NAMED(EDEADLOCK),
        NAMED(SIGIO),
        NAMED(SIGIOT),
        // The C library hides or lacks these; the kernel's headers, which are seldom installed, have them.
        {"O_LARGEFILE", 0100000},
        {"TASK_RUNNING", 0},
        {"TASK_INTERRUPTIBLE", 1},
        {"TASK_UNINTERRUPTIBLE", 2},
    };
#undef NAMED
    for (int number = 1; number <= EHWPOISON; ++number) {
      if (const char* name = strerrorname_np(number)) all.emplace(name, number);
      if (const char* name = sigabbrev_np(number)) all.emplace(std::string("SIG") + name, number);
    }
    return all;
  }();
  return kConstants;
}

std::optional<int> signal_number(std::string name) {
  name = upper_case(name);
  const auto found = constants().find(name.starts_with("SIG") ? name : "SIG" + name);
  return found == constants().end() ? std::nullopt : std::optional(static_cast<int>(found->second));
}

}  // namespace sonde::builtins
