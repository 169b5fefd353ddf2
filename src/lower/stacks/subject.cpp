#include "lower/stacks/subject.h"

#include <linux/bpf.h>

#include <cstddef>

#include "artifact/unwind_abi.h"
#include "lower/context/task.h"
#include "lower/values/fields.h"

namespace sonde::lower {
namespace {

constexpr uint32_t kIteratedObject = 8;  // in the context
constexpr uint32_t kRememberedImages = 8192;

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
  const Word task = s.argument(1);
  const Word start_time = load_field_of(s, load_field_of(s, task, "group_leader"), "start_time");
  const Word exec_and_pid = s.bit_or(s.shift_left(load_field_of(s, task, "self_exec_id"), 32), s.argument(0));

  const Word hash = s.add(s.multiply(exec_and_pid, abi::kMixer), s.bit_xor(start_time, -1));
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

Word peek_with(Emitter& e, uint32_t helper, Word address, uint32_t size) {
  const mir::Builder::Scope scope(e);
  const Address word = e.slot("peek", 8);
  e.helper(helper, {e.pointer_to(word), size, address});
  return e.load(word, size);
}

}  // namespace

Word load_field_of(Emitter& e, Word task, const std::string& members, uint32_t size) {
  const Word offset = kernel_offset(e, "struct task_struct", members);
  return e.load(
      offset.is_constant() ? Emitter::at(task, offset.signed_value()) : Emitter::at(e.add(task, offset)),
      size);
}

Word peek(Emitter& e, Word address, uint32_t size) {
  return peek_with(e, BPF_FUNC_probe_read_kernel, address, size);
}

Word peek_user(Emitter& e, Word address, uint32_t size) {
  return peek_with(e, BPF_FUNC_probe_read_user, address, size);
}

Word peek_field(Emitter& e, Word base, const std::string& type, const std::string& members, uint32_t size) {
  return peek(e, e.add(base, kernel_offset(e, type, members)), size);
}

Word iterated_object(Emitter& e) { return e.load(Emitter::at(e.context_pointer(), kIteratedObject)); }

bool visits_tasks(const Emitter& e) {
  if (stands_in_for_task(e)) return true;
  const Type context = e.has_hook(artifact::Hook::kIterator) ? e.context->context_type : nullptr;
  const types::Field* const task = context != nullptr ? context->field("task") : nullptr;
  return task != nullptr && task->offset == kIteratedObject;
}

Word task_at_hand(Emitter& e) {
  if (!visits_tasks(e)) return e.pure_helper(BPF_FUNC_get_current_task_btf);
  const Word task = iterated_object(e);
  e.leave_if(e.equal(task, 0), 0);  // it never is, but the verifier wants that seen to
  return task;
}

void store_image_at_hand(Emitter& e, Address to) {
  e.unit.artifact.uses_user_symbols = true;
  const Word pid =
      visits_tasks(e) ? process_id_of(e, e.scalar(task_at_hand(e))) : current_id(e, Id::kProcess);
  e.store(to + offsetof(abi::Image, pid), pid);
  e.store(to + offsetof(abi::Image, time),
          e.call(e.unit.subroutine("image_time", build_image_time), {pid, task_at_hand(e)}));
}

}  // namespace sonde::lower
