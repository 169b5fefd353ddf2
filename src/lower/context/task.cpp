#include "lower/context/task.h"

#include <linux/bpf.h>

#include "host/host.h"
#include "lower/values/fields.h"

namespace sonde::lower {
namespace {

constexpr const char* kTask = "struct task_struct";
constexpr uint32_t kNamespaceLevels = 8;

Word own_namespace(Emitter& e) {
  if (e.is_portable()) return e.late({.kind = artifact::Constant::Kind::kPidNamespace});
  return e.unit.host.pid_namespace();
}

// bpf_get_ns_current_pid_tgid() would fail for tasks in namespaces below ours, such as containers.
void build_namespace_id(Emitter& s, Id id, const char* wanted, uint32_t wanted_size) {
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
    s.when(s.equal(inode, own_namespace(s)),
           [&] { s.leave(field(upid, "struct upid", wanted, wanted_size)); });
  });
}

Word namespace_id(Emitter& e, Word task, Id id) {
  const char* name = id == Id::kProcess ? "namespace_pid" : "namespace_tid";
  return e.call(e.unit.subroutine(name, [&](Emitter& s) { build_namespace_id(s, id, "nr", 4); }), {task});
}

}  // namespace

bool stands_in_for_task(const Emitter& e) { return e.context != nullptr && e.hook().stands_in_for_task; }

Word current_task(Emitter& e) {
  return stands_in_for_task(e) ? e.scalar(task_at_hand(e)) : e.pure_helper(BPF_FUNC_get_current_task);
}

Word id_in_initial_namespace(Emitter& e, Id id) {
  if (stands_in_for_task(e)) return load_task_field(e, id == Id::kProcess ? "tgid" : "pid", 4);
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

Word thread_id_of(Emitter& e, Word task, Word initial_id) {
  return e.choose(
      own_namespace(e), [&] { return namespace_id(e, task, Id::kThread); }, [&] { return initial_id; });
}

// Only a task inside leads to it, so it is remembered for the probes that others fire.
Word own_namespace_address(Emitter& e, Word initial) {
  const auto find = [&] {
    const Address known = e.unit.variable("__bt__pid_namespace", sizeof(uint64_t));
    e.when(e.equal(e.load(known), 0), [&] {
      const uint32_t routine =
          e.unit.subroutine("namespace_of", [](Emitter& s) { build_namespace_id(s, Id::kThread, "ns", 8); });
      const Word found = e.call(routine, {current_task(e)});
      e.when(found, [&] { e.store(known, found); });
    });
    return e.load(known);
  };
  return e.choose(own_namespace(e), find, [&] { return initial; });
}

Word load_task_field(Emitter& e, const std::string& members, uint32_t size) {
  const Word task = stands_in_for_task(e) ? task_at_hand(e) : e.pure_helper(BPF_FUNC_get_current_task_btf);
  return load_field_of(e, task, members, size);
}

Word switched_task(Emitter& e, bool is_leaving) {
  if (stands_in_for_task(e)) return task_at_hand(e);
  return e.load(Emitter::at(e.context_pointer(), is_leaving ? 8 : 16));
}

// Newer kernels keep it in one byte.
Word is_on_cpu(Emitter& e) { return load_task_field(e, "on_cpu", 1); }

// A task that is preempted on its way to sleep has already set its state, so the event's flag counts too.
Word is_preempted(Emitter& e) {
  const Word is_runnable = e.equal(load_task_field(e, "__state", 4), 0);
  if (stands_in_for_task(e)) return is_runnable;
  return e.bit_or(is_runnable, e.not_equal(e.extend(e.load(Emitter::at(e.context_pointer())), 1, false), 0));
}

}  // namespace sonde::lower
