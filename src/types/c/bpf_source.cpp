#include "types/c/bpf_source.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "arch/arch.h"
#include "base/fd.h"
#include "base/file.h"
#include "host/host.h"
#include "types/c/c_problems.h"

namespace sonde::types {
namespace {

constexpr const char* kCompiler = "clang-19";

// A private folder with a vmlinux.h, which is removed when this object is destroyed.
class VmlinuxHeader {
 public:
  VmlinuxHeader() = default;
  VmlinuxHeader(const VmlinuxHeader&) = delete;
  VmlinuxHeader& operator=(const VmlinuxHeader&) = delete;
  ~VmlinuxHeader() {
    if (folder_.empty()) return;
    unlink(path().c_str());
    rmdir(folder_.c_str());
  }

  [[nodiscard]] const std::string& folder() const { return folder_; }

  Result<> write(const btf* types) {
    const char* temporary = std::getenv("TMPDIR");
    std::string folder = fmt::format("{}/sonde-XXXXXX", temporary == nullptr ? "/tmp" : temporary);
    if (mkdtemp(folder.data()) == nullptr) return system_failure(errno, "cannot make a folder for vmlinux.h");
    folder_ = folder;
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path().c_str(), "we"), std::fclose);
    if (!file || !dump(types, file.get())) return system_failure(errno, "cannot write {}", path());
    return {};
  }

 private:
  [[nodiscard]] std::string path() const { return folder_ + "/vmlinux.h"; }

  static bool dump(const btf* types, FILE* file) {
    const auto print = [](void* stream, const char* format, va_list arguments) {
      static_cast<void>(std::vfprintf(static_cast<FILE*>(stream), format, arguments));
    };
    const std::unique_ptr<btf_dump, decltype(&btf_dump__free)> dumper(
        btf_dump__new(types, print, file, nullptr), btf_dump__free);
    // bpf_helpers.h looks for this guard. The attribute makes every access relocatable.
    bool is_good = dumper && std::fputs(
                                 "#pragma once\n#define __VMLINUX_H__\n#pragma clang attribute push "
                                 "(__attribute__((preserve_access_index)), apply_to = record)\n",
                                 file) >= 0;
    for (uint32_t id = 1; is_good && id < btf__type_cnt(types); ++id)
      is_good = btf_dump__dump_type(dumper.get(), id) == 0;
    return is_good && std::fputs("#pragma clang attribute pop\n", file) >= 0 && std::fflush(file) == 0;
  }

  std::string folder_;
};

Result<std::string> read_back(const Fd& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get());
}

// libclang cannot generate code, so this runs the clang program. It also optimises the code, because sonde
// does not link LLVM's optimiser.
Result<std::string> run_compiler(const ClangCommand& command) {
  std::vector<std::string> words = {kCompiler, "-xc", "-g", "-emit-llvm", "-c", "-o", "-"};
  words.insert(words.end(), command.arguments.begin(), command.arguments.end());
  words.push_back(command.file);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  const Fd output(memfd_create("bitcode", MFD_CLOEXEC));
  const Fd errors(memfd_create("errors", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  pid_t child = 0;
  const int code = posix_spawnp(&child, kCompiler, &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) {
    return std::unexpected(Error{.message = fmt::format("cannot run {}, which compiles .bpf.c files: {}",
                                                        kCompiler, std::strerror(code)),
                                 .code = code,
                                 .help = fmt::format("install the package {}", kCompiler)});
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) return read_back(output);
  const std::string text = read_back(errors).value_or("");
  return failure("{} failed: {}", kCompiler, text.substr(0, text.find('\n')));
}

ClangCommand bpf_command(const std::string& path, std::span<const std::string> include_directories) {
  // The C library's headers need the host architecture's include folder and macro. -fms-extensions is for
  // newer kernels, which embed structs without a member name.
  ClangCommand command{
      .file = path.starts_with('-') ? "./" + path : path,
      .arguments = {"--target=bpfel", "-O2", "-w", "-fno-stack-protector", "-fms-extensions"},
      .skips_bodies = false};
  command.arguments.insert(command.arguments.end(), arch::kBpfCompilerFlags.begin(),
                           arch::kBpfCompilerFlags.end());
  for (const std::string& folder : include_directories)
    command.arguments.insert(command.arguments.end(), {"-I", folder});
  return command;
}

bool wants_vmlinux_header(const ClangUnit& unit) {
  return std::ranges::any_of(unit.problems(), [](const ClangUnit::Problem& problem) {
    return problem.is_missing_file() && problem.subject() == "vmlinux.h";
  });
}

}  // namespace

Result<BpfSource> compile_bpf_source(const CInput::File& file,
                                     std::span<const std::string> include_directories, host::Host& host,
                                     Diagnostics& diagnostics) {
  ClangCommand command = bpf_command(file.path, include_directories);
  std::unique_ptr<ClangUnit> unit = TRY(ClangUnit::parse(command));
  VmlinuxHeader vmlinux;
  if (wants_vmlinux_header(*unit)) {
    TRY(vmlinux.write(TRY(host.kernel_btf())));
    command.arguments.insert(command.arguments.end(), {"-I", vmlinux.folder()});
    unit = TRY(ClangUnit::parse(command));
  }
  if (const std::vector<ClangUnit::Problem> problems = unit->problems(); !problems.empty()) {
    report_c_problem(problems.front(), file.range, false, diagnostics);
    return diagnosed();
  }
  Result<std::string> bitcode = run_compiler(command);
  if (!bitcode) {
    diagnostics.error("c-error"_tag, file.range, bitcode.error().message).help(bitcode.error().help);
    return diagnosed();
  }
  return BpfSource{.unit = std::move(unit), .bitcode = *std::move(bitcode)};
}

}  // namespace sonde::types
