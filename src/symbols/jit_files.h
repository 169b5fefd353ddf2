#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "host/binary/language.h"

namespace sonde::symbols {

// What leads to the names of the code that a process compiles. It is noted early, as a container's files are
// out of reach once that has gone.
struct JitFiles {
  host::Language language = host::Language::kC;  // if its runtime is known
  pid_t own_pid = 0;                             // as the process sees it
  Fd own_tmp;                                    // if it has another mount namespace
  Fd dump;
};

}  // namespace sonde::symbols
