#pragma once

#include "lower/core/emitter.h"

// The cgroup (v2) of the current task, or of the one that an iterator is at.
namespace sonde::lower {

Word cgroup_id(Emitter& e);
// Whether that task is in the cgroup `id`, or in one below it.
Word is_under_cgroup(Emitter& e, Word id);

inline constexpr uint32_t kContainerIdSize = 16;
// Writes the short id of its innermost container, or "host", padded with zeros.
void store_container_id(Emitter& e, Address to);

}  // namespace sonde::lower
