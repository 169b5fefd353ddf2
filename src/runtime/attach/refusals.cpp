#include "runtime/attach/refusals.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "arch/arch.h"
#include "arch/instructions.h"
#include "arch/prologue.h"
#include "base/fd.h"
#include "host/kernel/uprobe_abilities.h"
#include "runtime/attach/perf.h"

namespace sonde::runtime {
namespace {

// With the page mapped into sonde, the kernel looks at the instruction at once.
bool is_taken_on_trial(const Breakpoint& breakpoint, const Fd& file, host::Host& host) {
  const uint64_t page = arch::page_size();
  void* const mapped = mmap(nullptr, page, PROT_READ, MAP_PRIVATE, file.get(),
                            static_cast<off_t>(breakpoint.file_offset / page * page));
  if (mapped == MAP_FAILED) return false;
  const artifact::Site place{.target = std::string(breakpoint.path), .file_offset = breakpoint.file_offset};
  const bool is_taken = open_site_event(artifact::Hook::kUprobe, place, {.pid = getpid()}, host).has_value();
  munmap(mapped, page);
  return is_taken;
}

}  // namespace

std::vector<Breakpoint> take_refused(std::vector<Breakpoint>& breakpoints, const artifact::Artifact& artifact,
                                     host::Host& host) {
  std::map<std::string_view, Fd> files;
  std::optional<bool> takes_vectors;
  const auto is_taken = [&](const Breakpoint& each) {
    const auto [file, is_new] = files.try_emplace(each.path);
    if (is_new) file->second = Fd(open(std::string(each.path).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    std::string code(arch::kLongestInstruction, '\0');
    if (pread(file->second.get(), code.data(), code.size(), static_cast<off_t>(each.file_offset)) <= 0)
      return true;
    const bool is_32_bit = artifact.sites[each.site].is_32_bit;
    if (arch::refuses_probe(code, is_32_bit))
      return arch::probe_cost(code, 0) == arch::ProbeCost::kNoTrap &&
             host::uprobe_abilities().rewrites_long_nops;
    if (!arch::looks_forbidden_to_kernel(code, is_32_bit)) return true;
    // An older kernel may have been given the fix.
    if (!takes_vectors) {
      takes_vectors =
          host.has(host::Feature::kProbesOnVectorInstructions) || is_taken_on_trial(each, file->second, host);
    }
    return *takes_vectors;
  };
  std::vector<Breakpoint> refused;
  for (const Breakpoint& each : std::exchange(breakpoints, {}))
    (is_taken(each) ? breakpoints : refused).push_back(each);
  return refused;
}

}  // namespace sonde::runtime
