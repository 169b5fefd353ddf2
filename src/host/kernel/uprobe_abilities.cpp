#include "host/kernel/uprobe_abilities.h"

#include "arch/prologue.h"
#include "host/kernel/known_faults.h"

namespace sonde::host {

// Programs can have a shadow stack since Linux 6.6. A probe on a call kills those, until "x86/uprobes: Keep
// shadow stack in sync for emulated CALLs".
UprobeAbilities uprobe_abilities() {
  const KernelVersion version = running_kernel_version();
  const bool is_new = version >= KernelVersion{7, 3, 0};
  return {.rewrites_long_nops = is_new,
          .emulates_calls_safely = is_new || version < KernelVersion{6, 6, 0} || !arch::has_shadow_stacks()};
}

}  // namespace sonde::host
