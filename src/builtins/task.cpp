#include "lower/context/task.h"

#include <linux/bpf.h>

#include "builtins/families.h"
#include "lower/values/fields.h"
#include "lower/values/memory.h"
#include "lower/values/storage.h"

namespace sonde::builtins {
namespace {

using artifact::Constant;

constexpr const char* kTaskType = "struct task_struct";
constexpr uint32_t kCommSize = 16;
constexpr uint32_t kPidTreeHeight = 4;  // 6 bits a level, and 22 in a process id

Word kernel_word(Emitter& e, Word base, const char* type, const char* members, uint32_t size = 8) {
  return lower::read_word(e, e.add(base, lower::kernel_offset(e, type, members)), Space::kKernel, size);
}

Value comm_of(Emitter& e, Word task) {
  const Word address = e.add(task, lower::kernel_offset(e, kTaskType, "comm"));
  return lower::read_string(e, {.address = address, .space = Space::kKernel}, kCommSize, kCommSize - 1);
}

// Walks a namespace's tree of process ids, which works on kernels without bpf_task_from_pid().
Word task_by_id(Emitter& e, Word id, bool is_initial) {
  const Word own = kernel_word(e, lower::current_task(e), kTaskType, "thread_pid");
  const Word first = e.add(own, lower::kernel_offset(e, "struct pid", "numbers"));
  const Word initial = kernel_word(e, first, "struct upid", "ns");
  const Word space = is_initial ? initial : lower::own_namespace_address(e, initial);
  const Address entry =
      e.word_slot("entry", kernel_word(e, space, "struct pid_namespace", "idr.idr_rt.xa_head"));
  for (uint32_t level = 0; level < kPidTreeHeight; ++level) {
    e.when(e.equal(e.bit_and(e.load(entry), 3), 2), [&] {
      const Word node = e.subtract(e.load(entry), 2);
      const Word shift = e.bit_and(kernel_word(e, node, "struct xa_node", "shift", 1), 63);
      const Word slot = e.shift_left(e.bit_and(e.shift_right(id, shift), 63), 3);
      e.store(entry, kernel_word(e, e.add(node, slot), "struct xa_node", "slots"));
    });
  }
  const Word pid = e.load(entry);
  const auto none = [] { return Word(0); };
  return e.choose(
      pid,
      [&] {
        const Word level = kernel_word(e, space, "struct pid_namespace", "level", 4);
        const Word numbers = e.add(pid, lower::kernel_offset(e, "struct pid", "numbers"));
        const Word number =
            kernel_word(e, e.add(numbers, e.multiply(level, lower::kUpidSize)), "struct upid", "nr", 4);
        const Word link = kernel_word(e, pid, "struct pid", "tasks");
        return e.choose(
            e.bit_and(e.equal(number, id), e.not_equal(link, 0)),
            [&] { return e.subtract(link, lower::kernel_offset(e, kTaskType, "pid_links")); }, none);
      },
      none);
}

Value lower_comm(Call& call) {
  Emitter& e = call.e;
  const Type type = e.types.string(kCommSize);
  const Address name = lower::make_slot(e, "comm", type);
  if (call.size() == 0 && lower::stands_in_for_task(e)) {
    lower::store_value(e, name, type, comm_of(e, lower::current_task(e)));
  } else if (call.size() == 0) {
    lower::store_zero(e, name, type);  // on Linux 6.1 the helper leaves the bytes after the name alone
    e.helper(BPF_FUNC_get_current_comm, {e.pointer_to(name), kCommSize});
  } else {
    if (call.size() > 1 && !call[1].is(Form::kKeyword)) return call.wrong_argument(1, "curr_ns or init");
    // A field of `args` has a name, and holds the kernel's own number.
    const bool is_initial = call.size() > 1 ? call[1].text == "init" : !call[0].text.empty();
    const Word task = task_by_id(e, call[0].word, is_initial);
    e.when(
        task, [&] { lower::store_value(e, name, type, comm_of(e, task)); },
        [&] { lower::store_zero(e, name, type); });
  }
  return lower::memory_value(type, name);
}

template <lower::Id kId>
Value lower_id(Call& call) {
  if (call.size() > 0 && !call[0].is(Form::kKeyword)) return call.wrong_argument(0, "curr_ns or init");
  const bool is_initial = call.size() > 0 && call[0].text == "init";
  return call.e.unsigned_value(
      is_initial ? lower::id_in_initial_namespace(call.e, kId) : lower::current_id(call.e, kId), 4);
}

Value lower_curtask(Call& call) {
  Emitter& e = call.e;
  Type task = e.unit.catalog.find_kernel_type(kTaskType);
  if (task == nullptr) task = e.types.void_type();
  Value pointer = lower::scalar_value(e.types.pointer(task, Space::kKernel), lower::current_task(e));
  pointer.provenance = std::make_shared<lower::Provenance>(lower::Provenance{.from_task = true});
  return pointer;
}

Word relative(const Call& call, const char* member) {
  return kernel_word(call.e, call.size() > 0 ? call[0].word : lower::current_task(call.e), kTaskType, member);
}

Value id_of_relative(const Call& call, const char* member) {
  Emitter& e = call.e;
  const Word task = relative(call, member);
  return e.unsigned_value(lower::thread_id_of(e, task, kernel_word(e, task, kTaskType, "pid", 4)), 4);
}

Word user_and_group(Emitter& e) {
  if (!lower::stands_in_for_task(e)) return e.pure_helper(BPF_FUNC_get_current_uid_gid);
  const Word credentials = kernel_word(e, lower::current_task(e), kTaskType, "cred");
  const Word user = kernel_word(e, credentials, "struct cred", "uid", 4);
  return e.bit_or(user, e.shift_left(kernel_word(e, credentials, "struct cred", "gid", 4), 32));
}

Value lower_username(Call& call) {
  const Address user = call.e.word_slot("user", call.e.extend(user_and_group(call.e), 4, false));
  return lower::memory_value(call.e.types.opaque(Kind::kUsername), user);
}

Value lower_cpid(Call& call) {
  Emitter& e = call.e;
  const Word child = e.late({.kind = Constant::Kind::kChildPid});
  if (!e.unit.settings.options.may_have_child()) {
    e.when(e.equal(child, 0),
           [&] { e.count_loss(Cause::kWarning, "cpid is 0, as there is no child: start one with -c"); });
  }
  return e.unsigned_value(child, 4);
}

}  // namespace

Family task_family() {
  constexpr uint8_t kFact = kPure | kOfTask;
  const Parameter space = param::optional("curr_ns or init", Accepts::kValue);
  const Parameter task = param::optional("task", Accepts::kAddress);
  return {
      "The task",
      {
          {.name = "pid",
           .parameters = {space},
           .result = "uint32",
           .flags = kFact | kSameThroughSpan,
           .keywords = {"curr_ns", "init"},
           .help = "The process id, in sonde's PID namespace (0 outside it) or in the initial one.",
           .lower = lower_id<lower::Id::kProcess>},
          {.name = "tid",
           .parameters = {space},
           .result = "uint32",
           .flags = kFact | kSameThroughSpan,
           .keywords = {"curr_ns", "init"},
           .help = "The thread id, likewise.",
           .lower = lower_id<lower::Id::kThread>},
          {.name = "comm",
           .parameters = {param::optional("pid", Accepts::kInteger), space},
           .result = "string",
           .flags = kFact,
           .keywords = {"curr_ns", "init"},
           .help = "The name of this thread, or of the one with that id. The id is one of sonde's PID "
                   "namespace, unless it is a field of `args`.",
           .lower = lower_comm},
          {.name = "uid",
           .result = "uint64",
           .flags = kFact,
           .help = "The user id.",
           .lower =
               [](Call& call) {
                 return call.e.unsigned_value(call.e.extend(user_and_group(call.e), 4, false));
               }},
          {.name = "gid",
           .result = "uint64",
           .flags = kFact,
           .help = "The group id.",
           .lower =
               [](Call& call) {
                 return call.e.unsigned_value(call.e.shift_right(user_and_group(call.e), 32));
               }},
          {.name = "username",
           .result = "printable",
           .flags = kFact,
           .help = "The name of `uid`.",
           .lower = lower_username},
          {.name = "curtask",
           .result = "struct task_struct *",
           .flags = kFact,
           .help = "The current task.",
           .lower = lower_curtask},
          {.name = "ppid",
           .parameters = {task},
           .result = "uint32",
           .flags = kFact,
           .help = "`task.real_parent.pid`, in sonde's PID namespace.",
           .lower = [](Call& call) { return id_of_relative(call, "real_parent"); }},
          {.name = "pcomm",
           .parameters = {task},
           .result = "string",
           .flags = kFact,
           .help = "`task.real_parent.comm`.",
           .lower = [](Call& call) { return comm_of(call.e, relative(call, "real_parent")); }},
          {.name = "leader_tid",
           .parameters = {task},
           .result = "uint32",
           .flags = kFact,
           .help = "`task.group_leader.pid`, likewise.",
           .lower = [](Call& call) { return id_of_relative(call, "group_leader"); }},
          {.name = "leader_comm",
           .parameters = {task},
           .result = "string",
           .flags = kFact,
           .help = "`task.group_leader.comm`.",
           .lower = [](Call& call) { return comm_of(call.e, relative(call, "group_leader")); }},
          {.name = "cpid",
           .result = "uint32",
           .flags = kPure | kSameThroughSpan,
           .help = "The process id of the `-c` command.",
           .lower = lower_cpid},
          {.name = "has_cpid",
           .result = "bool",
           .flags = kPure,
           .help = "Whether there is a `-c` command.",
           .lower =
               [](Call& call) {
                 return call.e.boolean(call.e.not_equal(call.e.late({.kind = Constant::Kind::kChildPid}), 0));
               }},
      }};
}

}  // namespace sonde::builtins
