#pragma once

#include <functional>
#include "lower/stacks/walk.h"

// Finds out what lies at an address of a process, and how to unwind from it: see artifact/unwind_abi.h.
namespace sonde::lower {

// Makes the mapping that holds the address the walk's own. Gives 0 if there is none.
Word find_mapping(const Walk& walk, Word address);
// Sets the walk's `rule` to that of its `pc`.
void find_rule(const Walk& walk);

// A pointer to a node of the file of the walk's mapping, or null.
Word find_node(const Walk& walk, Word number);
// Runs `use` with the abi::UnwindCache.
void with_cache(Emitter& e, const std::function<void(Address cache)>& use);
// The element for `hash` in an array of it that has `count` elements of `size` bytes.
Address cache_slot(Emitter& e, Address array, Word hash, size_t count, size_t size = 8);

}  // namespace sonde::lower
