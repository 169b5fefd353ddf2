#include <cstring>

#include "arch/syscalls.h"

namespace sonde::arch {

const std::vector<std::string>& error_names() {
  static const std::vector<std::string> names = [] {
    constexpr int kFirstInternal = 512;
    std::vector<std::string> all{"0"};
    for (int number = 1; number < kFirstInternal; ++number) {
      const char* const name = strerrorname_np(number);
      all.emplace_back(name != nullptr ? name : "");
    }
    // These are internal to the kernel, but its functions return them, and so may a call that is to be
    // restarted.
    all.insert(all.end(), {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD",
                           "ERESTART_RESTARTBLOCK", "EPROBE_DEFER", "EOPENSTALE", "ENOPARAM", "",
                           "EBADHANDLE", "ENOTSYNC", "EBADCOOKIE", "ENOTSUPP"});
    return all;
  }();
  return names;
}

}  // namespace sonde::arch
