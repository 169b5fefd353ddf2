#include <linux/bpf.h>

#include "artifact/value_abi.h"
#include "builtins/families.h"
#include "lower/context/cgroups.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

Value lower_cgroup_path(Call& call) {
  Emitter& e = call.e;
  const Type type = e.types.opaque(Kind::kCgroupPath);
  const Address path = lower::make_slot(e, "cgroup", type);
  e.store(path, e.unit.text(call.size() > 1 ? call[1].text : "*"));
  e.store(path + offsetof(abi::DescribedNumber, number), call[0].word);
  return lower::memory_value(type, path);
}

template <uint32_t kHelper, uint32_t kSize>
Value lower_helper(Call& call) {
  return call.e.unsigned_value(call.e.extend(call.e.helper(kHelper), kSize, false), kSize);
}

Value lower_container(Call& call) {
  const Type type = call.e.types.string(lower::kContainerIdSize);
  const Address id = lower::make_slot(call.e, "container", type);
  lower::store_container_id(call.e, id);
  return lower::memory_value(type, id);
}

}  // namespace

Family machine_family() {
  return {"Cgroups and CPUs",
          {
              {.name = "cgroup",
               .result = "uint64",
               .flags = kPure | kOfTask,
               .help = "The id of the task's cgroup (v2).",
               .lower = [](Call& call) { return call.e.unsigned_value(lower::cgroup_id(call.e)); }},
              {.name = "container",
               .result = "string",
               .flags = kPure | kOfTask | kExtension,
               .help = "The first 12 digits of the id of the task's container, or \"host\".",
               .lower = lower_container},
              {.name = "cgroup_path",
               .parameters = {param::required("id", Accepts::kInteger),
                              param::optional("filter", Accepts::kConstantString)},
               .result = "printable",
               .flags = kPure,
               .help = "The cgroup's path in each hierarchy that matches `filter`; v2 is \"unified\".",
               .lower = lower_cgroup_path},
              {.name = "cpu",
               .result = "uint32",
               .flags = kPure,
               .help = "The CPU that the probe runs on.",
               .lower = [](Call& call) { return call.e.unsigned_value(call.e.cpu(), 4); }},
              {.name = "numaid",
               .result = "uint32",
               .flags = kPure,
               .help = "That CPU's NUMA node.",
               .lower = lower_helper<BPF_FUNC_get_numa_node_id, 4>},
              {.name = "ncpus",
               .result = "uint64",
               .flags = kPure,
               .help = "The number of possible CPUs.",
               .lower =
                   [](Call& call) {
                     return call.e.unsigned_value(call.e.late({.kind = artifact::Constant::Kind::kCpuCount}));
                   }},
              {.name = "rand",
               .result = "uint32",
               .flags = kPure,
               .help = "A pseudo-random number.",
               .lower = lower_helper<BPF_FUNC_get_prandom_u32, 4>},
          }};
}

}  // namespace sonde::builtins
