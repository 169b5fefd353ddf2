#pragma once

#include <cstdint>

#include "artifact/probe.h"

// What each BPF helper does that is not safe everywhere, and where a probe can find itself. The facts are
// from the source of Linux 6.1 and 6.12; docs/reliability.md says what follows from them.
namespace sonde::artifact {

struct HelperTraits {
  uint32_t helper = 0;  // enum bpf_func_id
  // It holds a spin lock that sonde's other probes take too. One that ran inside it could wait for ever.
  bool takes_lock = false;
  // It may call the kernel's allocator, which takes locks and wakes kswapd.
  bool may_allocate = false;
  bool may_sleep = false;
  // Kernels without Feature::kUserCopiesInInterrupts take the lock of vmalloc for it.
  bool copies_user_memory = false;
};

// Null for a helper that has not been examined, and which the compiler must therefore not emit.
const HelperTraits* helper_traits(uint32_t helper);

// These narrow the hook's traits of the same names by what is known of the site.
bool may_have_interrupts_off(Hook hook, const Site& site);
bool may_run_in_helper(Hook hook, const Site& site);

// By its name: a function or event of the kernel's locks, which every helper that takes one runs through.
bool is_part_of_locking(const Site& site);

}  // namespace sonde::artifact
