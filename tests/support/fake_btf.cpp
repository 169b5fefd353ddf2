#include "support/fake_btf.h"

#include <bpf/btf.h>

#include <string>
#include <vector>

namespace sonde::host {
namespace {

struct Member {
  const char* name = nullptr;
  int type = 0;
  int offset = 0;  // in bytes
  int bit = 0;
  int bit_count = 0;
};

class Builder {
 public:
  explicit Builder(btf* types) : types_(types) {}

  int integer(const char* name, int size, bool is_signed) {
    return btf__add_int(types_, name, size, is_signed ? BTF_INT_SIGNED : 0);
  }
  int alias(const char* name, int type) { return btf__add_typedef(types_, name, type); }
  int pointer(int type) { return btf__add_ptr(types_, type); }
  int array(int type, int count) { return btf__add_array(types_, find("int"), type, count); }
  int find(const char* name) { return btf__find_by_name(types_, name); }
  // A pointer to the type that is added next, for a struct that refers to itself.
  int pointer_to_next() { return pointer(static_cast<int>(btf__type_cnt(types_)) + 1); }

  int structure(const char* name, int size, const std::vector<Member>& members, bool is_union = false) {
    const int id = is_union ? btf__add_union(types_, name, size) : btf__add_struct(types_, name, size);
    for (const Member& member : members) {
      btf__add_field(types_, member.name, member.type, (member.offset * 8) + member.bit, member.bit_count);
    }
    return id;
  }

  int enumeration(const char* name, const std::vector<const char*>& names) {
    const int id = btf__add_enum(types_, name, 4);
    for (int value = 0; const char* each : names) btf__add_enum_value(types_, each, value++);
    return id;
  }

  int prototype(int result, const std::vector<Member>& parameters) {
    const int id = btf__add_func_proto(types_, result);
    for (const Member& parameter : parameters) btf__add_func_param(types_, parameter.name, parameter.type);
    return id;
  }

  void function(const char* name, int result, const std::vector<Member>& parameters) {
    btf__add_func(types_, name, BTF_FUNC_GLOBAL, prototype(result, parameters));
  }

  void raw_tracepoint(const std::string& name, std::vector<Member> parameters) {
    parameters.insert(parameters.begin(), {"__data", pointer(0)});
    function(("__traceiter_" + name).c_str(), find("int"), parameters);
    function(("__bpf_trace_" + name).c_str(), 0, parameters);
    for (Member& parameter : parameters) parameter.name = nullptr;
    alias(("btf_trace_" + name).c_str(), pointer(prototype(0, parameters)));
  }

 private:
  btf* types_;
};

void add_scalars(Builder& b) {
  const int s32 = b.integer("int", 4, true);
  b.integer("char", 1, true);
  b.alias("u8", b.integer("unsigned char", 1, false));
  b.alias("u16", b.integer("unsigned short", 2, false));
  b.alias("u32", b.integer("unsigned int", 4, false));
  b.alias("u64", b.integer("unsigned long long", 8, false));
  b.alias("size_t", b.integer("unsigned long", 8, false));
  b.alias("ssize_t", b.integer("long", 8, true));
  b.alias("pid_t", s32);
  b.enumeration("pid_type", {"PIDTYPE_PID", "PIDTYPE_TGID", "PIDTYPE_PGID", "PIDTYPE_SID", "PIDTYPE_MAX"});
}

void add_files(Builder& b) {
  const int u32 = b.find("u32");
  const int u64 = b.find("u64");
  const int lengths = b.structure(nullptr, 8, {{"hash", u32, 0}, {"len", u32, 4}});
  const int either = b.structure(nullptr, 8, {{nullptr, lengths}, {"hash_len", u64}}, true);
  const int qstr = b.structure("qstr", 16, {{nullptr, either}, {"name", b.pointer(b.find("u8")), 8}});
  const int inode = b.pointer(b.structure("inode", 16, {{"i_mode", b.find("u16")}, {"i_ino", u64, 8}}));
  const int dentry = b.pointer_to_next();
  b.structure("dentry", 32, {{"d_parent", dentry}, {"d_name", qstr, 8}, {"d_inode", inode, 24}});
  const int path = b.structure("path", 16, {{"mnt", b.pointer(0)}, {"dentry", dentry, 8}});
  b.structure("file", 32, {{"f_flags", u32}, {"f_path", path, 8}, {"f_inode", inode, 24}});
}

void add_tasks(Builder& b) {
  const int s32 = b.find("int");
  const int u32 = b.find("u32");
  const int u64 = b.find("u64");
  const int common = b.structure("ns_common", 24, {{"inum", u32, 16}});
  const int space = b.structure("pid_namespace", 32, {{"level", u32}, {"ns", common, 8}});
  const int upid = b.structure("upid", 16, {{"nr", s32}, {"ns", b.pointer(space), 8}});
  const int pid = b.pointer(b.structure("pid", 24, {{"level", u32, 4}, {"numbers", b.array(upid, 1), 8}}));
  const int info = b.structure("thread_info", 24, {{"flags", u64}, {"status", u32, 16}, {"cpu", u32, 20}});
  const int layout = b.structure(
      nullptr, 32,
      {{"start_code", u64}, {"end_code", u64, 8}, {"start_stack", u64, 16}, {"arg_start", u64, 24}});
  const int mm = b.pointer(b.structure("mm_struct", 40, {{nullptr, layout, 8}}));
  const int comm = b.array(b.find("char"), 16);
  const int stack = b.pointer(0);
  const int task = b.pointer_to_next();
  b.structure("task_struct", 144,
              {{"thread_info", info},
               {"__state", u32, 24},
               {"flags", u32, 28},
               {"prio", s32, 32},
               {"in_execve", u32, 36, 0, 1},
               {"in_iowait", u32, 36, 1, 1},
               {"mm", mm, 40},
               {"pid", b.find("pid_t"), 48},
               {"tgid", b.find("pid_t"), 52},
               {"real_parent", task, 56},
               {"parent", task, 64},
               {"group_leader", task, 72},
               {"thread_pid", pid, 80},
               {"start_time", u64, 88},
               {"start_boottime", u64, 96},
               {"comm", comm, 104},
               {"self_exec_id", u64, 120},
               {"stack", stack, 128},
               {"exit_code", s32, 136}});
}

void add_registers(Builder& b) {
  std::vector<Member> registers;
  for (const char* name : {"r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
                           "cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss"}) {
    registers.push_back({name, b.find("unsigned long"), static_cast<int>(registers.size() * 8)});
  }
  b.structure("pt_regs", 168, registers);
}

void add_hooks(Builder& b) {
  const int file = b.pointer(b.find("file"));
  const int task = b.pointer(b.find("task_struct"));
  const int registers = b.pointer(b.find("pt_regs"));
  const int text = b.pointer(b.find("char"));
  for (const char* name : {"vfs_read", "vfs_write"}) {
    b.function(name, b.find("ssize_t"), {{"file", file}, {"buf", text}, {"count", b.find("size_t")}});
  }
  b.function("vfs_open", b.find("int"), {{"path", b.pointer(b.find("path"))}, {"file", file}});
  b.function("schedule", 0, {});
  b.function("by_value", b.find("int"), {{"path", b.find("path")}, {"after", b.find("int")}});
  b.raw_tracepoint("sys_enter", {{"regs", registers}, {"id", b.find("long")}});
  b.raw_tracepoint("sys_exit", {{"regs", registers}, {"ret", b.find("long")}});
  b.raw_tracepoint(
      "sched_switch",
      {{"preempt", b.find("u8")}, {"prev", task}, {"next", task}, {"prev_state", b.find("u32")}});
  const int meta =
      b.pointer(b.structure("bpf_iter_meta", 24, {{"seq", b.pointer(0)}, {"seq_num", b.find("u64"), 16}}));
  b.structure("bpf_iter__task", 16, {{"meta", meta}, {"task", task, 8}});
  b.function("bpf_iter_task", b.find("int"), {{"meta", meta}, {"task", task}});
}

}  // namespace

btf* make_fake_kernel_btf() {
  btf* types = btf__new_empty();
  Builder builder(types);
  add_scalars(builder);
  add_files(builder);
  add_tasks(builder);
  add_registers(builder);
  add_hooks(builder);
  return types;
}

btf* make_fake_module_btf(btf* kernel) {
  btf* types = btf__new_empty_split(kernel);
  Builder b(types);
  const int vcpu = b.structure("kvm_vcpu", 8, {{"cpu", b.find("int")}, {"vcpu_id", b.find("int"), 4}});
  b.function("kvm_vcpu_halt", 0, {{"vcpu", b.pointer(vcpu)}});
  b.raw_tracepoint("kvm_entry", {{"vcpu", b.pointer(vcpu)}});
  return types;
}

}  // namespace sonde::host
