#include "runtime/load/plan.h"

#include <algorithm>
#include <bit>
#include <set>
#include <string_view>

#include "arch/arch.h"
#include "artifact/abi.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;
using artifact::Program;

bool is_wanted(const Program& program, const Options& options) {
  if (program.only_for_follow && !options.follow) return false;
  if (program.hook == Hook::kEnd) return true;
  if (program.hook == Hook::kTest) return options.mode == Options::Mode::kTest;
  if (program.hook == Hook::kBench) return options.mode == Options::Mode::kBench;
  return options.mode == Options::Mode::kTrace && (program.hook == Hook::kBegin || !program.sites.empty());
}

// A multi link reaches only the entries of functions that ftrace knows. A program for one function does
// without, unless it shares that function with a multi link: the two kinds run in no fixed order. A
// return probe takes one wherever that gives it room for sleeping threads, but --unsafe may name any
// function.
void choose_kprobe_links(const artifact::Artifact& artifact, const Options& options, std::vector<Use>& uses,
                         host::Host& host) {
  const auto at_entries = [&](size_t index) {
    const Program& program = artifact.programs[index];
    return uses[index] != Use::kUnused && traits(program.hook).is(artifact::Mechanism::kKprobe) &&
           std::ranges::all_of(program.sites, [&](uint32_t site) {
             return !artifact.sites[site].symbol.empty() && artifact.sites[site].symbol_offset == 0;
           });
  };
  for (size_t i = 0; i < uses.size(); ++i) {
    if (artifact.programs[i].hook == Hook::kKretprobe && at_entries(i) && !options.unsafe &&
        host.has(host::Feature::kRoomyReturnLinks))
      uses[i] = Use::kMultiLink;
  }
  std::set<std::string_view> functions;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!at_entries(i) || artifact.programs[i].sites.size() < 2) continue;
    for (const uint32_t site : artifact.programs[i].sites) functions.insert(artifact.sites[site].symbol);
  }
  if (functions.empty() || !host.has(host::Feature::kKprobeMulti)) return;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (at_entries(i) && functions.contains(artifact.sites[artifact.programs[i].sites.front()].symbol)) {
      uses[i] = Use::kMultiLink;
    }
  }
}

}  // namespace

std::vector<Use> plan_programs(const artifact::Artifact& artifact, const Options& options, host::Host& host) {
  std::vector<Use> uses;
  for (const Program& program : artifact.programs) {
    const bool is_uprobe = traits(program.hook).is(artifact::Mechanism::kUprobe);
    if (!is_wanted(program, options)) {
      uses.push_back(Use::kUnused);
    } else {
      uses.push_back(is_uprobe && host.has(host::Feature::kUprobeMulti) ? Use::kMultiLink
                                                                        : Use::kSingleLinks);
    }
  }
  choose_kprobe_links(artifact, options, uses, host);
  return uses;
}

Result<> require_hook(Hook hook, host::Host& host) {
  const std::optional<host::Feature> feature = traits(hook).needs;
  return feature ? host.require(*feature) : Result<>{};
}

uint64_t scratch_rows(std::span<const int> online_cpus, uint32_t possible_cpus) {
  constexpr uint64_t kFewest = 8;
  const uint64_t most = std::bit_ceil(possible_cpus);
  for (uint64_t rows = kFewest; rows < most; rows *= 2) {
    std::set<uint64_t> taken;
    if (std::ranges::all_of(online_cpus, [&](int cpu) { return taken.insert(cpu % rows).second; }))
      return rows;
  }
  return most;
}

uint64_t ring_size(const artifact::Artifact& artifact, uint64_t online_cpus) {
  const uint64_t page = arch::page_size();
  constexpr uint64_t kSmall = uint64_t{256} << 10;
  constexpr uint64_t kStreaming = uint64_t{16} << 20;
  constexpr uint64_t kSampling = uint64_t{64} << 20;
  constexpr uint64_t kLargest = uint64_t{1} << 30;
  constexpr uint64_t kOverhead = 16;  // the kernel's header and ours
  constexpr uint64_t kUsualStackCopy = uint64_t{30} << 10;

  // More CPUs fill the ring sooner, while its one reader is no quicker.
  constexpr uint64_t kMostGrowth = 8;
  const uint64_t growth = std::clamp<uint64_t>(online_cpus / abi::kPlannedCpus, 1, kMostGrowth);

  uint64_t wanted = growth * (artifact.streams ? kStreaming : kSmall);
  uint64_t all_records = 0;
  uint64_t largest_record = 0;
  for (const artifact::Action& action : artifact.actions) {
    uint64_t size = kOverhead + action.arguments.size;
    if (action.kind == artifact::Action::Kind::kStackSample) {
      size += kUsualStackCopy;
      wanted = growth * kSampling;
    }
    all_records += size;
    largest_record = std::max(largest_record, size);
  }
  // Every page of the ring counts as resident, so it is only as large as the script can need.
  const uint64_t pages = std::min(artifact.config.perf_rb_pages, kLargest / page);
  wanted = pages != 0 ? std::max(pages * page, 2 * largest_record) : std::max(wanted, 2 * all_records);
  return std::bit_ceil(std::min(wanted, kLargest));
}

}  // namespace sonde::runtime
