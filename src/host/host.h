#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "host/binary/binary.h"
#include "host/kernel/features.h"
#include "host/kernel/kernel_symbols.h"
#include "host/kernel/tracepoint_format.h"

struct btf;
struct Dwarf;

namespace sonde::host {

class CodeIndex;

struct UserSymbol {
  std::string_view name;  // as the linker has it
  uint64_t address = 0;   // at link time
  uint64_t size = 0;
  bool is_relocated = false;  // in a PIE or a library
  bool in_executable = false;
  uint64_t code_start = 0;  // the link-time address that mm->start_code corresponds to
};

// Where a member lies in a kernel struct.
struct KernelField {
  enum class Kind : uint8_t { kInteger, kPointer, kText, kAggregate };  // kText: an array of char

  Kind kind = Kind::kInteger;
  uint64_t bit_offset = 0;  // from the start of the outermost struct
  uint32_t bit_count = 0;   // zero unless it is a bitfield
  uint32_t size = 0;        // of its type, in bytes
  bool is_signed = false;
};

// A function of a loaded BPF program that fentry can attach to.
struct BpfFunction {
  uint32_t program_id = 0;
  std::string name;
};

// The facts of a machine. Each is read on first use and kept, so pointers and views stay valid as long
// as the Host does. Not safe for use by several threads.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  // Kernel types. A module's BTF is split: its ids go on from those of vmlinux.
  virtual Result<const btf*> kernel_btf() = 0;
  virtual const btf* module_btf(std::string_view module) = 0;  // null if it has none
  virtual const std::vector<std::string>& btf_modules() = 0;
  // These search vmlinux, then the modules. `type` is "struct inode", "enum pid_type" or a typedef, and
  // `member` is names joined by dots. The error's code is ENOENT when the BTF lacks the name.
  Result<KernelField> kernel_field(std::string_view type, std::string_view member);
  Result<uint64_t> kernel_type_size(std::string_view type);
  Result<int64_t> kernel_enumerator(std::string_view name);
  bool has_kfunc(std::string_view name);

  // Tracepoints. The error's code is ENOENT for an event that does not exist, and only then.
  virtual Result<std::vector<std::string>> tracepoint_subsystems() = 0;                        // sorted
  virtual Result<std::vector<std::string>> tracepoint_events(std::string_view subsystem) = 0;  // sorted
  virtual Result<uint64_t> tracepoint_id(std::string_view subsystem, std::string_view event) = 0;
  virtual Result<const TracepointFormat*> tracepoint_format(std::string_view subsystem,
                                                            std::string_view event) = 0;

  // Kernel symbols, sorted by address; empty when they cannot be read.
  virtual const std::vector<KernelSymbol>& kernel_symbols() = 0;
  // What kprobes and fentry may attach to, sorted by name, without addresses. A name that several
  // functions share is listed once for each module, with their number there.
  virtual Result<const std::vector<KernelSymbol>*> traceable_functions() = 0;
  // Whether it is among those, in any module if `module` is empty. Often answered without the list.
  virtual Result<bool> is_traceable(std::string_view function, std::string_view module);
  // False if at most one symbol has that name, in vmlinux and the modules together. It reads no list.
  virtual bool may_have_namesakes(std::string_view name) = 0;
  // Traceable or not. `module` may be empty.
  bool has_kernel_symbol(std::string_view name, std::string_view module);
  // An installed module that would bring a symbol that matches, sought among those whose names begin as
  // `likely_name` does. Empty if none is found.
  virtual std::string unloaded_module_with(std::string_view /*symbols*/, std::string_view /*likely_name*/) {
    return {};
  }
  // "name", or "module:name". The error's code is ENOENT if there is none, and ENOTUNIQ if there are several.
  Result<uint64_t> kernel_symbol(std::string_view name);
  std::vector<std::string> kernel_symbol_names();
  virtual std::vector<BpfFunction> bpf_functions() = 0;

  // Binaries. find_binaries() gives the paths, as this process can open them, of what a probe calls
  // `name`: a path, which may have wildcards, a program in PATH, or a library such as "libc". With a
  // `pid` it looks first among what that process has mapped, and in its mount namespace; "*" is then
  // all that it has mapped.
  virtual std::vector<std::string> find_binaries(const std::string& name, int pid) = 0;
  // The program that a process runs, as find_binaries() takes it.
  virtual std::string program_of(int /*pid*/) { return "*"; }
  // `path` may be "archive.zip!/member".
  virtual Result<const Binary*> binary(const std::string& path) = 0;
  // For a name that a stripped binary lacks: asks debuginfod, once. If true, binary() now has more symbols.
  virtual bool fetch_symbols(const std::string& /*path*/) { return false; }
  // From the binary, its separate debug file or debuginfod; null if there is none. Addresses are those of
  // link time.
  virtual Dwarf* dwarf(const std::string& path) = 0;
  // The same without asking debuginfod, for a script that can do without it.
  virtual Dwarf* local_dwarf(const std::string& path) { return dwarf(path); }
  // Why all or some of a binary's debug information cannot be read, as a clause that names the binary. Empty
  // if it can, or if there simply is none.
  virtual std::string why_no_dwarf(const std::string& /*path*/) { return {}; }
  virtual CodeIndex* code_index(const std::string& /*path*/) { return nullptr; }  // of the same
  // The vmlinux of the running kernel, with its debug information.
  virtual Result<std::string> kernel_debug_file() {
    return failure("the kernel's debug information is not installed");
  }
  // Where the user asked that debug files be sought, before the usual places.
  virtual std::vector<std::string> debuginfo_directories() { return {}; }
  // The link-time address of the implementation that an IFUNC of a library selects on this machine.
  virtual std::optional<uint64_t> resolve_ifunc(const std::string& path, std::string_view name) = 0;
  Result<UserSymbol> user_symbol(const std::string& binary, std::string_view name);

  // The kernel's abilities, and ours. The error names what is missing: a kernel option or a capability.
  virtual Result<> require(Feature feature) = 0;
  bool has(Feature feature) { return require(feature).has_value(); }
  // Whether this machine can count a perf event; if not, the help names a software event to use.
  virtual Result<> check_counter(std::string_view event) = 0;

  virtual uint32_t possible_cpus() = 0;        // one more than the highest CPU id there can be
  virtual std::vector<int> online_cpus() = 0;  // read anew at each call
  virtual Result<uint64_t> cgroup_id(const std::string& path) = 0;
  virtual uint64_t pid_namespace() = 0;  // the inode of ours, or 0 for the initial one
};

struct Options {
  std::string btf_path;                            // if empty, BPFTRACE_BTF or else the running kernel's
  std::vector<std::string> debuginfo_directories;  // --debuginfo
  std::string traceable_functions;                 // --traceable-functions
  std::vector<Feature> disabled_features;          // --no-feature
  Reading reading = Reading::kMapped;              // of binaries
};

// Reads nothing yet.
std::unique_ptr<Host> make_system_host(Options options = {});

}  // namespace sonde::host
