#include "lower/context/cgroups.h"

#include <linux/bpf.h>

#include "base/bytes.h"
#include "host/kernel/cgroups.h"
#include "lower/context/task.h"

namespace sonde::lower {
namespace {

using Name = host::ContainerName;

constexpr const char* kCgroup = "struct cgroup";
constexpr uint32_t kDeepestCgroup = 24;

Word cgroup_of(Emitter& e, Word task) {
  return peek_field(e, peek_field(e, task, "struct task_struct", "cgroups"), "struct css_set", "dfl_cgrp");
}

Word node_field(Emitter& e, Word cgroup, const char* member) {
  return peek_field(e, peek_field(e, cgroup, kCgroup, "kn"), "struct kernfs_node", member);
}

// A cgroup begins with the state that points to its parent's.
Word parent_of(Emitter& e, Word cgroup) { return peek_field(e, cgroup, kCgroup, "self.parent"); }

// Builds `visit` for the cgroup and each of its ancestors. It is for subroutines, which it leaves at the
// root.
void climb(Emitter& s, Word cgroup, const std::function<void(Word)>& visit) {
  const Address at = s.word_slot("cgroup", cgroup);
  s.repeat(kDeepestCgroup, [&](Word, uint32_t) {
    s.leave_if(s.equal(s.load(at), 0), 0);
    visit(s.load(at));
    s.store(at, parent_of(s, s.load(at)));
  });
}

void build_current_is_under(Emitter& s) {
  s.repeat(kDeepestCgroup, [&](Word level, uint32_t) {
    const Word id = s.helper(BPF_FUNC_get_current_ancestor_cgroup_id, {level});
    s.leave_if(s.equal(id, 0), 0);
    s.leave_if(s.equal(id, s.argument(0)), 1);
  });
}

void build_task_is_under(Emitter& s) {
  climb(s, cgroup_of(s, s.argument(1)),
        [&](Word cgroup) { s.leave_if(s.equal(node_field(s, cgroup, "id"), s.argument(0)), 1); });
}

// Whether the bytes before `end` are `text`, which is shorter than a word.
Word is_preceded_by(Emitter& s, Word end, std::string_view text) {
  return s.equal(s.shift_right(peek(s, s.subtract(end, kWord)), 8 * (kWord - text.size())),
                 read_as<uint64_t>(text));
}

// The top bit of each byte that is not one of 0 to 9 and a to f.
Word non_digits_in(Emitter& s, Word bytes) {
  constexpr uint64_t kEach = 0x0101010101010101;
  const auto is_from = [&](char first) { return s.add(bytes, kEach * (0x80 - first)); };
  const auto is_between = [&](char first, char last) {
    return s.bit_xor(is_from(first), is_from(static_cast<char>(last + 1)));
  };
  const Word is_digit = s.bit_or(is_between('0', '9'), is_between('a', 'f'));
  return s.bit_and(s.bit_or(s.bit_xor(is_digit, -1), bytes), kEach * 0x80);
}

// Gives the address of the id in a cgroup's name, or 0. The name may have 255 bytes, and the stack has little
// room.
void build_id_in_name(Emitter& s) {
  constexpr uint32_t kPieces = 5;
  const Word name = s.argument(0);
  const Address piece = s.slot("piece", Name::kDigits);
  const Address end = s.word_slot("end", name);
  s.repeat(kPieces, [&](Word, uint32_t done) {
    const Word copied =
        s.helper(BPF_FUNC_probe_read_kernel_str, {s.pointer_to(piece), Name::kDigits, s.load(end)});
    s.leave_if(s.less(copied, 1, true), 0);
    s.store(end, s.add(s.load(end), s.subtract(copied, 1)));
    s.when(s.not_equal(copied, Name::kDigits), [&] { s.jump(done); });
  });
  s.leave_if(s.less(s.subtract(s.load(end), name), Name::kDigits), 0);
  const Word suffix = s.multiply(is_preceded_by(s, s.load(end), Name::kSuffix), Name::kSuffix.size());
  const Word id = s.subtract(s.subtract(s.load(end), suffix), Name::kDigits);
  s.leave_if(s.less(id, name), 0);
  s.leave_if(is_preceded_by(s, id, Name::kMonitorPrefix), 0);
  s.helper(BPF_FUNC_probe_read_kernel, {s.pointer_to(piece), Name::kDigits, id});
  Word wrong = 0;
  for (uint32_t at = 0; at < Name::kDigits; at += kWord)
    wrong = s.bit_or(wrong, non_digits_in(s, s.load(piece + at)));
  s.leave_if(wrong, 0);
  s.leave(id);
}

void build_container_id(Emitter& s) {
  climb(s, cgroup_of(s, s.argument(0)), [&](Word cgroup) {
    const Word id =
        s.call(s.unit.subroutine("id_in_cgroup_name", build_id_in_name), {node_field(s, cgroup, "name")});
    s.leave_if(id, id);
  });
}

}  // namespace

Word cgroup_id(Emitter& e) {
  if (!stands_in_for_task(e)) return e.helper(BPF_FUNC_get_current_cgroup_id);
  return node_field(e, cgroup_of(e, current_task(e)), "id");
}

Word is_under_cgroup(Emitter& e, Word id) {
  if (!visits_tasks(e)) return e.call(e.unit.subroutine("is_under_cgroup", build_current_is_under), {id});
  return e.call(e.unit.subroutine("task_is_under_cgroup", build_task_is_under),
                {id, e.scalar(task_at_hand(e))});
}

void store_container_id(Emitter& e, Address to) {
  const Word task = visits_tasks(e) ? e.scalar(task_at_hand(e)) : current_task(e);
  const Word id = e.call(e.unit.subroutine("container_id", build_container_id), {task});
  e.zero(to, kContainerIdSize);
  e.when(
      id, [&] { e.helper(BPF_FUNC_probe_read_kernel, {e.pointer_to(to), Name::kShortDigits, id}); },
      [&] { e.store(to, read_as<uint64_t>("host")); });
}

}  // namespace sonde::lower
