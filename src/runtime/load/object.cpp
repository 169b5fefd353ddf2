#include "runtime/load/object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <unistd.h>
#include <algorithm>

#include "base/bytes.h"
#include "runtime/load/loader.h"

namespace sonde::runtime {

void CloseObject::operator()(bpf_object* object) const { bpf_object__close(object); }

Result<std::unique_ptr<Object>> Object::load(const artifact::Artifact& artifact, const Constants& constants,
                                             const Options& options, host::Host& host, Console& console) {
  auto object = std::make_unique<Object>();
  object->uses_ = plan_programs(artifact, options, host);
  object->handle_ = TRY(load_elf(artifact, constants, options, object->uses_, host, console));
  for (const artifact::Program& program : artifact.programs) {
    const bpf_program* const code =
        bpf_object__find_program_by_name(object->handle_.get(), program.symbol.c_str());
    object->programs_.push_back(code != nullptr ? bpf_program__fd(code) : -1);
  }
  TRY(object->check_tables(artifact));
  TRY(object->share_memory(artifact));
  TRY(object->fill_tables(artifact, constants));
  return object;
}

Object::Map Object::map(const std::string& name) const {
  const bpf_map* const map = bpf_object__find_map_by_name(handle_.get(), name.c_str());
  if (map == nullptr) return {};
  return {.fd = bpf_map__fd(map),
          .key_size = bpf_map__key_size(map),
          .value_size = bpf_map__value_size(map),
          .max_entries = bpf_map__max_entries(map),
          .caller = map_caller_.at<abi::MapCaller>()};
}

Result<uint32_t> Object::run(size_t program) const {
  bpf_test_run_opts run{};
  run.sz = sizeof(run);
  if (bpf_prog_test_run_opts(programs_[program], &run) != 0)
    return system_failure(errno, "cannot run a probe");
  return run.retval;
}

// The rows are read by the artifact's description, which a bundle could get wrong.
Result<> Object::check_tables(const artifact::Artifact& artifact) const {
  for (const artifact::Map& described : artifact.maps) {
    for (const artifact::HashTable& table : described.tables) {
      const Map found = map(table.bpf_name);
      if (found.fd < 0 || (found.key_size == row_key_size(table) && found.value_size == described.value_size))
        continue;
      return failure("the compiled object's {} is not the map that its description says", table.bpf_name);
    }
  }
  return {};
}

// A global that no program uses is absent, and plain memory stands in for it.
Result<Mapping> Object::share_global(const std::string& name, size_t size) const {
  const Map section = map(abi::section_of(name));
  if (section.fd >= 0 && section.value_size < size)
    return failure("the compiled object's {} is too small", name);
  return Mapping::of(section.fd, std::max<size_t>(size, 1));
}

Result<> Object::share_memory(const artifact::Artifact& artifact) {
  state_ =
      TRY(share_global(abi::kState, sizeof(abi::State) + (artifact.maps.size() * sizeof(abi::MapState))));
  if (std::ranges::any_of(artifact.programs, &artifact::Program::sleepable))
    sleepers_ = TRY(share_global(abi::kSleepers, abi::kSleeperRows * sizeof(abi::Sleepers)));
  map_caller_ = TRY(share_global(abi::kMapCaller, sizeof(abi::MapCaller)));
  map_caller_.at<abi::MapCaller>()->pid = getpid();
  counters_ = TRY(share_global(abi::kLossCounters, artifact.loss_counters.size() * sizeof(uint64_t)));
  if (const bpf_map* const direct = bpf_object__find_map_by_name(handle_.get(), abi::kDirect)) {
    direct_row_size_ = (size_t{bpf_map__value_size(direct)} + 7) / 8 * 8;
    direct_ = TRY(Mapping::of(bpf_map__fd(direct), direct_row_size_ * bpf_map__max_entries(direct)));
  }
  if (const Map followed = map(abi::kFollowed); followed.fd >= 0) {
    followed_ = TRY(Mapping::of(followed.fd, followed.value_size));
  }
  if (const bpf_map* const ticks = bpf_object__find_map_by_name(handle_.get(), abi::kTicks)) {
    ticks_ = TRY(
        Mapping::of(bpf_map__fd(ticks), size_t{bpf_map__value_size(ticks)} * bpf_map__max_entries(ticks)));
  }
  return {};
}

Result<> Object::fill_tables(const artifact::Artifact& artifact, const Constants& constants) const {
  const auto store = [](const Map& table, uint32_t index, std::string_view value) -> Result<> {
    std::string row(value);
    row.resize(table.value_size);
    if (table.key_size == sizeof(index) && bpf_map_update_elem(table.fd, &index, row.data(), BPF_ANY) == 0)
      return {};
    return system_failure(errno, "cannot tell the programs where they are attached");
  };
  if (const Map sites = map(abi::kSites); sites.fd >= 0) {
    const size_t size = artifact.site_row.size;
    for (uint32_t site = 0; site < artifact.sites.size(); ++site) {
      TRY(store(sites, site, std::string_view(constants.site_rows).substr(site * size, size)));
    }
  }
  const Map syscalls = map(abi::kSyscalls);
  for (const artifact::Program& program : artifact.programs) {
    if (!traits(program.hook).is(artifact::Mechanism::kSyscallTable) || syscalls.fd < 0) continue;
    for (const uint32_t site : program.sites) {
      const uint32_t number = artifact.sites[site].syscall;
      if (number >= abi::kSyscallSlots) continue;
      const uint32_t slot = (program.dispatch_row * abi::kSyscallSlots) + number;
      TRY(store(syscalls, slot, bytes_of(site + 1)));
    }
  }
  return {};
}

}  // namespace sonde::runtime
