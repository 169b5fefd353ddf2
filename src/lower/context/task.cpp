#include "lower/context/task.h"

#include <linux/bpf.h>

#include <cstddef>

#include "artifact/abi.h"
#include "host/host.h"
#include "lower/values/fields.h"

namespace sonde::lower {
namespace {

constexpr const char* kTask = "struct task_struct";
constexpr uint32_t kNamespaceLevels = 8;
constexpr uint32_t kUpidSize = 16;
constexpr uint32_t kRememberedImages = 8192;

Word own_namespace(Emitter& e) {
  if (e.is_portable()) return e.late({.kind = artifact::Constant::Kind::kPidNamespace});
  return e.unit.host.pid_namespace();
}

Word peek(Emitter& s, Word address, uint32_t size = 8) {
  const mir::Builder::Scope scope(s);
  const Address word = s.slot("peek", 8);
  s.helper(BPF_FUNC_probe_read_kernel, {s.pointer_to(word), size, address});
  return s.load(word, size);
}

// bpf_get_ns_current_pid_tgid() would fail for tasks in namespaces below ours, such as containers.
void build_namespace_id(Emitter& s, Id id) {
  const auto field = [&](Word base, const char* type, const char* member, uint32_t size = 8) {
    return peek(s, s.add(base, kernel_offset(s, type, member, true)), size);
  };
  const Word task = id == Id::kProcess ? field(s.argument(0), kTask, "group_leader") : s.argument(0);
  const Word pid = field(task, kTask, "thread_pid");
  const Word deepest = field(pid, "struct pid", "level", 4);
  const Word numbers = s.add(pid, kernel_offset(s, "struct pid", "numbers", true));
  s.repeat(kNamespaceLevels, [&](Word index, uint32_t) {
    s.leave_if(s.less(deepest, index), 0);
    const Word upid = s.add(numbers, s.multiply(index, kUpidSize));
    const Word inode = field(field(upid, "struct upid", "ns"), "struct pid_namespace", "ns.inum", 4);
    s.when(s.equal(inode, own_namespace(s)), [&] { s.leave(field(upid, "struct upid", "nr", 4)); });
  });
}

Word namespace_id(Emitter& e, Word task, Id id) {
  const char* name = id == Id::kProcess ? "namespace_pid" : "namespace_tid";
  return e.call(e.unit.subroutine(name, [&](Emitter& s) { build_namespace_id(s, id); }), {task});
}

Word load_through(Emitter& e, Word task, const std::string& members, uint32_t size = 8) {
  const Word offset = kernel_offset(e, kTask, members);
  return e.load(
      offset.is_constant() ? Emitter::at(task, offset.signed_value()) : Emitter::at(e.add(task, offset)),
      size);
}

struct ImageKey {
  uint64_t start_time;
  uint64_t exec_and_pid;
};

// Spares most captures the search of the hash map. Writers may race, so `check` vouches for `time`: their
// difference is a hash of the ImageKey.
struct RecentImage {
  uint64_t time;
  uint64_t check;
};
constexpr uint32_t kRecentImages = 256;  // by process id

// The first time that this process was seen since its last exec. Every capture gets the same one, so
// that equal stacks are equal keys.
void build_image_time(Emitter& s) {
  const uint32_t images = s.unit.bpf_map({.name = "images",
                                          .type = BPF_MAP_TYPE_LRU_HASH,
                                          .key_size = sizeof(ImageKey),
                                          .value_size = 8,
                                          .max_entries = kRememberedImages});
  const Word task = s.pure_helper(BPF_FUNC_get_current_task_btf);
  const Word start_time = load_through(s, load_through(s, task, "group_leader"), "start_time");
  const Word exec_and_pid = s.bit_or(s.shift_left(load_through(s, task, "self_exec_id"), 32), s.argument(0));

  constexpr uint64_t kOddMixer = 0x9e3779b97f4a7c15;
  const Word hash = s.add(s.multiply(exec_and_pid, kOddMixer), s.bit_xor(start_time, -1));
  const Word row = s.bit_and(s.opaque(s.argument(0)), kRecentImages - 1);
  const Address recent =
      s.indexed(s.unit.variable("__bt__recent_images", kRecentImages * sizeof(RecentImage)),
                s.multiply(row, sizeof(RecentImage)));
  const Word recent_time = s.load(recent + offsetof(RecentImage, time));
  s.leave_if(s.equal(s.subtract(s.load(recent + offsetof(RecentImage, check)), recent_time), hash),
             recent_time);

  const Address key = s.slot("image", sizeof(ImageKey));
  s.store(key + offsetof(ImageKey, start_time), start_time);
  s.store(key + offsetof(ImageKey, exec_and_pid), exec_and_pid);
  const auto leave_if_known = [&] {
    const Word found = s.helper(BPF_FUNC_map_lookup_elem, {s.map(images), s.pointer_to(key)});
    s.when(found, [&] {
      const Word time = s.load(Emitter::at(found));
      s.store(recent + offsetof(RecentImage, time), time);
      s.store(recent + offsetof(RecentImage, check), s.add(time, hash));
      s.leave(time);
    });
  };
  leave_if_known();
  const Address now = s.word_slot("now", s.helper(BPF_FUNC_ktime_get_ns));
  s.helper(BPF_FUNC_map_update_elem, {s.map(images), s.pointer_to(key), s.pointer_to(now), BPF_NOEXIST + 0});
  leave_if_known();
  s.leave(s.load(now));
}

}  // namespace

Word iterated_object(Emitter& e) { return e.load(Emitter::at(e.context_pointer(), 8)); }

Word current_task(Emitter& e) { return e.pure_helper(BPF_FUNC_get_current_task); }

Word id_in_initial_namespace(Emitter& e, Id id) {
  const Word both = e.pure_helper(BPF_FUNC_get_current_pid_tgid);
  return id == Id::kProcess ? e.shift_right(both, 32) : e.extend(both, 4, false);
}

Word current_id(Emitter& e, Id id) {
  return e.choose(
      own_namespace(e), [&] { return namespace_id(e, current_task(e), id); },
      [&] { return id_in_initial_namespace(e, id); });
}

Word process_id_of(Emitter& e, Word task) {
  return e.choose(
      own_namespace(e), [&] { return namespace_id(e, task, Id::kProcess); },
      [&] { return peek(e, e.add(task, kernel_offset(e, kTask, "tgid")), 4); });
}

Word load_task_field(Emitter& e, const std::string& members, uint32_t size) {
  return load_through(e, e.pure_helper(BPF_FUNC_get_current_task_btf), members, size);
}

// A task that is preempted on its way to sleep has already set its state, so the event's flag counts too.
Word is_preempted(Emitter& e) {
  const Word is_runnable = e.equal(load_task_field(e, "__state", 4), 0);
  if (e.context->visits_tasks) return is_runnable;
  return e.bit_or(is_runnable, e.not_equal(e.extend(e.load(Emitter::at(e.context_pointer())), 1, false), 0));
}

void store_image(Emitter& e, Address to) {
  e.unit.artifact.uses_user_symbols = true;
  const Word pid = current_id(e, Id::kProcess);
  e.store(to + offsetof(abi::Image, pid), pid);
  e.store(to + offsetof(abi::Image, time), e.call(e.unit.subroutine("image_time", build_image_time), {pid}));
}

}  // namespace sonde::lower
