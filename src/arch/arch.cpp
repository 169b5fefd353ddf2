#include "arch/arch.h"

#include <unistd.h>

namespace sonde::arch {

uint64_t page_size() { return static_cast<uint64_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace sonde::arch
