#include "support/fake_host.h"

#include <bpf/btf.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "base/text.h"
#include "host/kernel/perf_events.h"
#include "support/fake_btf.h"

namespace sonde::host {
namespace {

constexpr std::string_view kKallsyms = R"(ffffffff81000000 T f
ffffffff81000100 T g
ffffffff81000200 T schedule
ffffffff81000300 T vfs_open
ffffffff81000400 T vfs_read
ffffffff81000500 T vfs_write
ffffffff81000600 T by_value
ffffffff81000700 T migrate_disable
ffffffff82000000 D jiffies
ffffffffc0000000 t kvm_vcpu_halt [kvm]
)";

std::string field(std::string_view declaration, int offset, int size, bool is_signed = false) {
  return fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:{:d};\n", declaration, offset, size,
                     is_signed);
}

void add_syscall(FakeHost& host, const std::string& name, const std::vector<std::string_view>& parameters) {
  const std::string number = field("int __syscall_nr", 8, 4, true);
  std::string fields = number;
  for (int offset = 8; const std::string_view parameter : parameters)
    fields += field(parameter, offset += 8, 8);
  host.add_tracepoint("syscalls", "sys_enter_" + name, fields + "\nprint fmt: \"\"\n");
  host.add_tracepoint("syscalls", "sys_exit_" + name,
                      number + field("long ret", 16, 8, true) + "\nprint fmt: \"0x%lx\", REC->ret\n");
}

void add_tracepoints(FakeHost& host) {
  add_syscall(host, "read", {"unsigned int fd", "char * buf", "size_t count"});
  add_syscall(host, "write", {"unsigned int fd", "const char * buf", "size_t count"});
  add_syscall(host, "close", {"unsigned int fd"});
  add_syscall(host, "openat", {"int dfd", "const char * filename", "int flags", "umode_t mode"});
  add_syscall(host, "newfstat", {"unsigned int fd", "struct stat * statbuf"});
  add_syscall(host, "getpid", {});
  host.add_tracepoint("raw_syscalls", "sys_enter",
                      field("long id", 8, 8, true) + field("unsigned long args[6]", 16, 48) +
                          "\nprint fmt: \"NR %ld\", REC->id\n");
  host.add_tracepoint("sched", "sched_switch",
                      field("char prev_comm[16]", 8, 16) + field("pid_t prev_pid", 24, 4, true) +
                          field("int prev_prio", 28, 4, true) + field("long prev_state", 32, 8, true) +
                          field("char next_comm[16]", 40, 16) + field("pid_t next_pid", 56, 4, true) +
                          "\nprint fmt: \"prev_comm=%s prev_state=%s\", REC->prev_comm, "
                          "__print_flags(REC->prev_state, \"|\", { 1, \"S\" }, { 2, \"D\" })\n");
  host.add_tracepoint("sched", "sched_process_exec",
                      field("__data_loc char[] filename", 8, 4) + field("pid_t pid", 12, 4, true) +
                          field("pid_t old_pid", 16, 4, true) +
                          "\nprint fmt: \"filename=%s pid=%d\", __get_str(filename), REC->pid\n");
  host.add_tracepoint("sched", "sched_wakeup",
                      field("char comm[16]", 8, 16) + field("pid_t pid", 24, 4, true) +
                          "\nprint fmt: \"comm=%s pid=%d\", REC->comm, REC->pid\n");
}

// Code lies at 0x1000, in the file as in memory, and data at 0x4000.
Binary make_binary(std::string path, std::vector<Binary::Symbol> symbols) {
  static const std::string returns_at_once(0x4000, '\xc3');
  return {.path = std::move(path),
          .build_id = "0123456789abcdef",
          .is_relocated = true,
          .is_executable = true,
          .symbols = std::move(symbols),
          .segments = {{0x1000, 0x1000, 0x1000, true}, {0x4000, 0x3000, 0x1000, false}},
          .image = returns_at_once};
}

void add_binaries(FakeHost& host) {
  using Kind = Binary::Symbol::Kind;
  Binary app = make_binary("/bin/app", {{"main", 0x1100, 64},
                                        {"f", 0x1200, 32},
                                        {"parse_header", 0x1300, 32},
                                        {"parse_body", 0x1400, 32},
                                        {"_ZN5shape4areaEi", 0x1500, 32},
                                        {"counter", 0x4010, 8, Kind::kData},
                                        {"twin", 0x4030, 8, Kind::kData},
                                        {"twin", 0x4038, 8, Kind::kData}});
  app.markers = {{"app", "tick", "-4@%edi 8@-16(%rbp)", 0x1110, 0x4020}};
  host.add_binary(app);
  Binary libc = make_binary("/lib/libc.so.6",
                            {{"malloc", 0x1100, 64}, {"strlen", 0x1200, 32, Kind::kIndirectFunction}});
  libc.is_executable = false;
  host.add_binary(libc);
  Binary go = make_binary("/bin/goapp", {{"main.main", 0x1100, 64}});
  go.is_go = true;
  host.add_binary(go);
}

std::unexpected<Error> not_found(std::string message) {
  return std::unexpected(Error{std::move(message), ENOENT});
}

template <typename Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace

FakeHost::FakeHost()
    : btf_(make_fake_kernel_btf()), module_btf_(make_fake_module_btf(btf_)), modules_{"kvm"} {
  for (const KernelSymbol& symbol : parse_kallsyms(kKallsyms)) add_kernel_symbol(symbol);
  add_tracepoints(*this);
  add_binaries(*this);
}

FakeHost::~FakeHost() {
  btf__free(module_btf_);
  btf__free(btf_);
}

void FakeHost::add_kernel_symbol(const KernelSymbol& symbol) {
  symbols_.insert(std::ranges::upper_bound(symbols_, symbol.address, {}, &KernelSymbol::address), symbol);
  functions_ = symbols_;
  std::erase_if(functions_, [](const KernelSymbol& each) { return !each.is_function; });
  sort_by_name(functions_);
}

void FakeHost::add_tracepoint(const std::string& subsystem, const std::string& event,
                              const std::string& fields) {
  const std::string common =
      field("unsigned short common_type", 0, 2) + field("unsigned char common_flags", 2, 1) +
      field("unsigned char common_preempt_count", 3, 1) + field("int common_pid", 4, 4, true);
  tracepoints_[subsystem][event] =
      parse_tracepoint_format(
          fmt::format("name: {}\nID: {}\nformat:\n{}\n{}", event, next_tracepoint_id_++, common, fields))
          .value();
}

void FakeHost::add_binary(Binary binary) {
  std::ranges::sort(binary.symbols, {}, &Binary::Symbol::name);
  const std::string path = binary.path;
  binaries_[path] = std::move(binary);
}

Result<const btf*> FakeHost::kernel_btf() {
  reads.insert("btf");
  TRY(require(Feature::kBtf));
  return btf_;
}

const btf* FakeHost::module_btf(std::string_view module) { return module == "kvm" ? module_btf_ : nullptr; }

const std::vector<std::string>& FakeHost::btf_modules() { return modules_; }

Result<std::vector<std::string>> FakeHost::tracepoint_subsystems() {
  reads.insert("events");
  return keys_of(tracepoints_);
}

Result<std::vector<std::string>> FakeHost::tracepoint_events(std::string_view subsystem) {
  reads.insert("events");
  const auto found = tracepoints_.find(std::string(subsystem));
  if (found == tracepoints_.end()) return not_found(fmt::format("no tracepoint subsystem {}", subsystem));
  return keys_of(found->second);
}

Result<const TracepointFormat*> FakeHost::find_format(std::string_view subsystem,
                                                      std::string_view event) const {
  if (const auto events = tracepoints_.find(std::string(subsystem)); events != tracepoints_.end()) {
    const auto found = events->second.find(std::string(event));
    if (found != events->second.end()) return &found->second;
  }
  return not_found(fmt::format("this kernel has no tracepoint {}:{}", subsystem, event));
}

Result<uint64_t> FakeHost::tracepoint_id(std::string_view subsystem, std::string_view event) {
  return TRY(find_format(subsystem, event))->id;
}

Result<const TracepointFormat*> FakeHost::tracepoint_format(std::string_view subsystem,
                                                            std::string_view event) {
  reads.insert(fmt::format("format:{}:{}", subsystem, event));
  return find_format(subsystem, event);
}

const std::vector<KernelSymbol>& FakeHost::kernel_symbols() {
  reads.insert("kallsyms");
  return symbols_;
}

Result<const std::vector<KernelSymbol>*> FakeHost::traceable_functions() {
  reads.insert("functions");
  return &functions_;
}

bool FakeHost::may_have_namesakes(std::string_view name) {
  return std::ranges::count(symbols_, name, &KernelSymbol::name) > 1;
}

std::vector<BpfFunction> FakeHost::bpf_functions() { return {{7, "filter"}, {7, "helper"}, {9, "filter"}}; }

std::vector<std::string> FakeHost::find_binaries(const std::string& name, int /*pid*/) {
  std::vector<std::string> paths = keys_of(binaries_);
  std::erase_if(paths, [&](const std::string& path) {
    return !wildcard_match(name, path) && base_name(path) != name &&
           !base_name(path).starts_with(name + ".so");
  });
  return paths;
}

Result<const Binary*> FakeHost::binary(const std::string& path) {
  const auto found = binaries_.find(path);
  if (found == binaries_.end()) return system_failure(ENOENT, "cannot open {}", path);
  return &found->second;
}

Dwarf* FakeHost::dwarf(const std::string& /*path*/) {
  reads.insert("dwarf");
  return nullptr;
}

std::optional<uint64_t> FakeHost::resolve_ifunc(const std::string& /*path*/, std::string_view name) {
  if (name == "strlen") return 0x1800;
  return std::nullopt;
}

Result<> FakeHost::require(Feature feature) {
  if (!missing_features.contains(feature)) return {};
  if (feature == Feature::kKprobes) {
    return std::unexpected(
        Error{"this kernel has no kprobes", EOPNOTSUPP, "it was built without CONFIG_KPROBE_EVENTS"});
  }
  return std::unexpected(Error{"this kernel lacks the feature", EOPNOTSUPP});
}

Result<> FakeHost::check_counter(std::string_view event) {
  perf_event_attr attr{};
  TRY(encode_perf_event(event, attr));
  if (attr.type == PERF_TYPE_SOFTWARE || has(Feature::kHardwareCounters)) return {};
  return std::unexpected(Error{fmt::format("this machine has no hardware counter for '{}'", event),
                               EOPNOTSUPP, "use a software event instead, such as 'task-clock'"});
}

Result<uint64_t> FakeHost::cgroup_id(const std::string& path) {
  if (!path.starts_with("/sys/fs/cgroup")) return system_failure(ENOENT, "cannot find the cgroup {}", path);
  return 42;
}

}  // namespace sonde::host
