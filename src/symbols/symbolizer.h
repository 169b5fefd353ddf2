#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include <set>
#include "artifact/abi.h"
#include "artifact/config.h"
#include "base/result.h"
#include "host/binary/language.h"
#include "host/binary/source/source_frame.h"
#include "symbols/address_space.h"
#include "symbols/unwind.h"

namespace sonde::symbols {

// The views stay valid until the next call of Symbolizer::poll().
struct Symbol {
  std::string_view name;    // demangled; empty when no symbol covers the address
  uint64_t offset = 0;      // from the start of the symbol
  std::string_view module;  // the mapped file, or the kernel module ("kernel" for vmlinux); may be empty
  uint64_t size = 0;        // of a kernel symbol: the distance to the next
  // As in output::Symbol.
  std::string_view build_id;
  uint64_t address_in_file = 0;
  host::Language language = host::Language::kC;
};

// Turns addresses into names, and copied stacks into addresses. Nothing is read until it is needed, and
// each file is read and each name demangled once, for all processes. For one thread.
class Symbolizer {
 public:
  // Reads cpp_demangle, cache_user_symbols and lazy_symbolication. The directories are those of --debuginfo.
  explicit Symbolizer(const artifact::Config& config = {},
                      std::vector<std::string> debuginfo_directories = {});
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  // Follows what processes map from now on, so that their addresses keep their names after they have
  // exited: the process `root` and its descendants, or the whole machine for 0. Call it before probes
  // attach and before a child is released to exec, and only for scripts with user symbols or stacks.
  // Without it, or if it fails, only processes that are still running have names.
  Result<> watch(pid_t root);
  void add_cpu(int cpu);  // that has come online since
  // Readable when poll() has work; -1 before watch(). Look-ups catch up by themselves.
  [[nodiscard]] int descriptor() const;
  // Never blocks. Call it when descriptor() is readable, and a few times a second besides.
  void poll();
  // Reports of forks, execs and mappings that the kernel dropped: some frames may lack names.
  [[nodiscard]] uint64_t lost_reports() const;

  // Whether a kernel address has been asked for, and the kernel shows this process only zeros.
  [[nodiscard]] bool are_kernel_names_hidden() const;
  // The languages whose compiled code has been asked for, in a process that offers no names for it.
  [[nodiscard]] const std::set<host::Language>& unnamed_languages() const;

  // An address space that has ended is remembered until it has gone through two sweeps without keep().
  [[nodiscard]] size_t ended_count() const;
  void keep(const abi::Image& image);
  void sweep();

  Symbol kernel(uint64_t address);
  Symbol user(const abi::Image& image, uint64_t address);
  // For frames that return to `address`: a call that never returns may be its function's last instruction.
  Symbol user_caller(const abi::Image& image, uint64_t address);
  // The lines and inlined functions at an address, from DWARF or Go's table, which only this opens.
  host::SourceFrames user_source(const abi::Image& image, uint64_t address);

  // See unwind_stack(). `meet` is shown the file of each frame.
  std::vector<uint64_t> unwind(const StackCopy& copy, size_t max_frames,
                               const std::function<void(MappedFile&)>& meet = nullptr);
  // Call it before watch(), to hear of the processes that are running already.
  void listen(MappingListener listener);
  MappedFile& vdso();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sonde::symbols
