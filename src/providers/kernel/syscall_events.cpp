#include "providers/kernel/syscall_events.h"

#include <algorithm>

#include "arch/arch.h"

namespace sonde::providers {
namespace {

using artifact::Hook;

constexpr size_t kManyEvents = 6;

bool can_use_raw_hook(const Needs& needs, const Environment& env) {
  // A bundle relocates fields by the format files of the machine that runs it.
  if (needs.record || (env.options.portable && needs_args(needs))) return false;
  // New kernels copy what some pointers point to into the record, under such names.
  return std::ranges::none_of(
      needs.fields, [](const std::string& name) { return name.starts_with("__") && name != "__syscall_nr"; });
}

void choose_hook(const std::vector<NeededMatch>& matches, Hook hook, const Environment& env) {
  std::vector<std::pair<Match*, uint32_t>> movable;
  std::set<uint32_t> numbers;
  for (const auto& [match, needs] : matches) {
    const auto raw = match->hook == Hook::kTracepoint ? sites::raw_syscall_of(match->site) : std::nullopt;
    if (!raw || raw->hook != hook) continue;
    if (!can_use_raw_hook(*needs, env)) return;
    movable.emplace_back(match, raw->number);
    numbers.insert(raw->number);
  }
  // The raw hook needs the kernel's types to leave out the calls of 32-bit programs.
  if (numbers.size() < kManyEvents || (!env.options.portable && !env.host.has(host::Feature::kBtf))) return;
  for (const auto& [match, number] : movable) {
    match->hook = hook;
    match->site.syscall = number;
  }
}

}  // namespace

void choose_syscall_hooks(const std::vector<NeededMatch>& matches, const Environment& env) {
  choose_hook(matches, Hook::kSyscallEnter, env);
  choose_hook(matches, Hook::kSyscallExit, env);
}

// The raw hooks have a pointer to the registers, and then the number or the result.
Place raw_syscall_place(Hook hook, const Place& place) {
  if (place.offset < kFirstSyscallWord)
    return {.kind = Place::Kind::kSyscallNumber, .size = place.size, .is_signed = place.is_signed};
  if (hook == Hook::kSyscallExit)
    return {.offset = sizeof(uint64_t), .size = place.size, .is_signed = place.is_signed};
  const size_t index = (place.offset - kFirstSyscallWord) / sizeof(uint64_t);
  if (index >= arch::kSyscallArguments.size()) return {.kind = Place::Kind::kUnavailable};
  return {.kind = Place::Kind::kMemory,
          .size = place.size,
          .is_signed = place.is_signed,
          .displacement = arch::kSyscallArguments.at(index)};
}

}  // namespace sonde::providers
