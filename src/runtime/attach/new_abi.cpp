#include "runtime/attach/new_abi.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "artifact/hooks.h"
#include "base/bytes.h"

namespace sonde::runtime {

int link_uprobe_multi(int program, const UprobeMulti& probes) {
  struct LinkCreate {
    uint32_t program;
    uint32_t target;
    uint32_t attach_type;
    uint32_t link_flags;
    uint64_t path;
    uint64_t offsets;
    uint64_t semaphores;
    uint64_t cookies;
    uint32_t count;
    uint32_t flags;
    uint32_t pid;
    uint32_t padding;
  };
  const LinkCreate request{.program = static_cast<uint32_t>(program),
                           .attach_type = artifact::kAttachUprobeMulti,
                           .path = address_of(probes.path.c_str()),
                           .offsets = address_of(probes.offsets.data()),
                           .semaphores = address_of(probes.semaphores.data()),
                           .cookies = address_of(probes.cookies.data()),
                           .count = static_cast<uint32_t>(probes.offsets.size()),
                           .flags = probes.is_return ? 1U : 0U,
                           .pid = static_cast<uint32_t>(probes.pid)};
  return static_cast<int>(syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request)));
}

uint64_t missed_kprobes(int link) {
  // struct bpf_link_info, whose union begins at `words`.
  struct LinkInfo {
    uint32_t type;
    std::array<uint32_t, 3> ids;
    std::array<uint64_t, 6> words;
  };
  constexpr uint32_t kPerfKprobe = 3;
  constexpr uint32_t kPerfKretprobe = 4;

  LinkInfo info{};
  uint32_t size = sizeof(info);
  if (bpf_obj_get_info_by_fd(link, &info, &size) != 0) return 0;
  if (info.type == BPF_LINK_TYPE_KPROBE_MULTI) return info.words[2];
  const auto event = static_cast<uint32_t>(info.words[0]);
  const bool is_kprobe =
      info.type == BPF_LINK_TYPE_PERF_EVENT && (event == kPerfKprobe || event == kPerfKretprobe);
  return is_kprobe ? info.words[4] : 0;
}

}  // namespace sonde::runtime
