#include "runtime/unwind/preloader.h"

#include <fcntl.h>

#include <algorithm>

#include "host/binary/linkage.h"
#include "host/kernel/processes.h"

namespace sonde::runtime {
namespace {

constexpr size_t kMostProcesses = 4096;

// An iterator is over before any table could be loaded for it.
bool iterates(const artifact::Artifact& artifact) {
  return std::ranges::count(artifact.programs, artifact::Hook::kIterator, &artifact::Program::hook) != 0;
}

}  // namespace

Preloader::Preloader(const RunContext& context, UnwindTables& tables)
    : context_(context),
      tables_(tables),
      wants_all_(context.artifact.compares_stacks || iterates(context.artifact)) {
  const pid_t target = context.options.pid;
  if (target != 0) {
    const std::vector<pid_t> targets =
        context.options.follow ? host::process_tree(target) : std::vector{target};
    processes_.insert(targets.begin(), targets.end());
  }
  context.names.symbolizer().listen(std::bind_front(&Preloader::hear, this));
}

void Preloader::start() {
  has_started_ = true;
  tables_.load(context_.names.symbolizer().vdso(), 0);
  if (context_.child != nullptr) {
    processes_.insert(context_.child->pid());
    load_with_libraries(context_.child->path());
  }
  for (const artifact::Program& program : context_.artifact.programs) {
    if (!traits(program.hook).is(artifact::Mechanism::kUprobe) || context_.options.pid != 0) continue;
    for (const uint32_t site : program.sites) load_with_libraries(context_.artifact.sites[site].target);
  }
}

void Preloader::hear(const symbols::NewMapping& mapping) {
  if (mapping.replaces) tables_.forget_addresses();
  if (mapping.file == nullptr) return;
  if (processes_.contains(mapping.pid)) return tables_.load(*mapping.file, mapping.pid);
  // A run that is aimed at one process seldom meets those that were there before it.
  if (!has_started_ && (context_.child != nullptr || context_.options.pid != 0)) return;
  if (wants_all_) return tables_.load(*mapping.file, mapping.pid);

  const symbols::PythonInterpreter* const python =
      symbols::may_be_python(mapping.file->path()) ? mapping.file->python() : nullptr;
  if (python == nullptr || !python->layout) return;
  if (processes_.size() < kMostProcesses) processes_.insert(mapping.pid);
  for (symbols::MappedFile* const file : mapping.space.files()) tables_.load(*file, mapping.pid);
}

void Preloader::load_with_libraries(const std::string& path) {
  if (!paths_.insert(path).second) return;
  const std::shared_ptr<host::ElfFile> elf = host::ElfFile::open(path).value_or(nullptr);
  if (!elf) return;
  symbols::MappedFile file(path, Fd(open(path.c_str(), O_PATH | O_CLOEXEC)));
  tables_.load(file, 0);
  const host::Linkage linkage = host::read_linkage(*elf);
  for (const std::string_view library : linkage.libraries) {
    std::vector<std::string> candidates = host::paths_to_try(linkage, path, library);
    candidates.emplace_back(library);
    for (const std::string& candidate : candidates) {
      const std::vector<std::string> found = context_.host.find_binaries(candidate, 0);
      if (found.empty()) continue;
      load_with_libraries(found.front());
      break;
    }
  }
}

}  // namespace sonde::runtime
