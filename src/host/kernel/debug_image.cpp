#include "host/kernel/debug_image.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <vector>

#include "base/file.h"
#include "host/binary/elf_file.h"

namespace sonde::host {

Result<std::string> find_kernel_debug_file(std::span<const std::string> directories) {
  utsname system{};
  uname(&system);
  std::vector<std::string> roots(directories.begin(), directories.end());
  roots.insert(roots.end(), {"/usr/lib/debug", ""});

  // The build id is among the kernel's notes, as it is among the file's.
  const std::string notes = hexadecimal(read_file("/sys/kernel/notes").value_or(""));

  for (const std::string& root : roots) {
    for (const char* place : {"{0}/vmlinux", "{0}/boot/vmlinux-{1}", "{0}/lib/modules/{1}/vmlinux",
                              "{0}/lib/modules/{1}/build/vmlinux"}) {
      const std::string path = fmt::format(fmt::runtime(place), root, system.release);
      const std::shared_ptr<ElfFile> file = ElfFile::open(path).value_or(nullptr);
      const std::string id = file != nullptr && file->has_dwarf("info") ? file->build_id() : "";
      if (!id.empty() && notes.contains(id)) return path;
    }
  }
  return std::unexpected(
      Error{.message = "the debug information of this build of the kernel is not installed",
            .code = ENOENT,
            .help = fmt::format(
                "on Debian it is in linux-image-{}-dbg; or pass --debuginfo with the folder of its vmlinux",
                system.release)});
}

}  // namespace sonde::host
