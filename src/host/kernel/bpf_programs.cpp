#include "host/kernel/bpf_programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/fd.h"
#include "host/kernel/btf.h"

namespace sonde::host {
namespace {

void add_functions(uint32_t id, std::vector<BpfFunction>& functions) {
  const Fd program(bpf_prog_get_fd_by_id(id));
  bpf_prog_info info{};
  uint32_t size = sizeof(info);
  if (!program || bpf_obj_get_info_by_fd(program.get(), &info, &size) != 0 || info.btf_id == 0) return;
  const OwnedBtf types(btf__load_from_kernel_by_id(info.btf_id));
  std::vector<bpf_func_info> records(info.nr_func_info);
  info = {};
  info.nr_func_info = records.size();
  info.func_info_rec_size = sizeof(bpf_func_info);
  info.func_info = reinterpret_cast<uintptr_t>(records.data());
  if (!types || bpf_obj_get_info_by_fd(program.get(), &info, &size) != 0) return;
  for (const bpf_func_info& record : records) {
    if (const btf_type* function = btf__type_by_id(types.get(), record.type_id)) {
      functions.push_back({id, btf__name_by_offset(types.get(), function->name_off)});
    }
  }
}

}  // namespace

std::vector<BpfFunction> list_bpf_functions() {
  std::vector<BpfFunction> functions;
  for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;) add_functions(id, functions);
  return functions;
}

}  // namespace sonde::host
