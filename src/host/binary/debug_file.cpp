#include "host/binary/debug_file.h"

#include <fcntl.h>
#include <zlib.h>

#include <utility>

#include "base/bytes.h"
#include "base/directory.h"
#include "base/text.h"

namespace sonde::host {
namespace {

// What a binary says of its debug file.
struct Wanted {
  std::string build_id;
  std::string link;
  uint32_t checksum = 0;
};

Wanted wanted_by(const ElfFile& binary) {
  const std::string_view link = section_bytes(binary.section(".gnu_debuglink"));
  const std::string_view name = c_string_at(link, 0);
  return {binary.build_id(), std::string(name), read_as<uint32_t>(link, (name.size() + 4) & ~size_t{3})};
}

bool is_wanted(const ElfFile& file, const Wanted& wanted) {
  if (!file.has_dwarf("info") && file.section_of_type(SHT_SYMTAB) == nullptr) return false;
  if (!wanted.build_id.empty()) return file.build_id() == wanted.build_id;
  const std::string_view bytes = file.image();
  return wanted.checksum == crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// "/proc/PID/root" for a path into another mount namespace.
std::string root_in(const std::string& path) {
  const size_t root = path.starts_with("/proc/") ? path.find("/root/") : std::string::npos;
  return root == std::string::npos ? "" : path.substr(0, root + std::string_view("/root").size());
}

std::vector<std::string> search_path(const std::string& home, const std::string& root,
                                     const std::vector<std::string>& directories) {
  std::vector<std::string> result;
  for (const std::string& list : directories) {
    for (std::string_view directory : split(list, ':')) {
      // A leading + asks for the checksum, which is compared anyway when there is no build id.
      if (directory.starts_with('+') || directory.starts_with('-')) directory.remove_prefix(1);
      if (!directory.starts_with('/')) result.push_back(fmt::format("{}/{}", home, directory));
      result.emplace_back(directory);
    }
  }
  result.insert(result.end(), {home, home + "/.debug", root + "/usr/lib/debug"});
  if (!root.empty()) result.emplace_back("/usr/lib/debug");
  return result;
}

}  // namespace

std::shared_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path,
                                         const std::vector<std::string>& directories) {
  const Wanted wanted = wanted_by(binary);
  if (wanted.build_id.empty() && wanted.link.empty()) return nullptr;
  const std::string root = root_in(path);
  std::string real = root.empty() ? real_path(path) : "";
  if (real.empty()) real = path;
  const std::string home(directory_name(real));
  const std::string name(base_name(real));

  std::vector<std::string> names;
  if (wanted.build_id.size() > 2) {
    names.push_back(
        fmt::format(".build-id/{}/{}.debug", wanted.build_id.substr(0, 2), wanted.build_id.substr(2)));
  }
  for (const std::string& file : {wanted.link, name + ".debug", name}) {
    if (!file.empty())
      names.insert(names.end(), {file, fmt::format("{}/{}", home.substr(root.size()), file)});
  }
  for (const std::string& directory : search_path(home, root, directories)) {
    for (const std::string& file : names) {
      const std::string candidate = fmt::format("{}/{}", directory, file);
      if (!is_regular_file(candidate) || is_same_file(candidate, binary.path())) continue;
      if (const auto found = ElfFile::open(candidate); found && is_wanted(**found, wanted)) return *found;
    }
  }
  return nullptr;
}

DebugInfo::DebugInfo(std::shared_ptr<ElfFile> file) : file_(std::move(file)) {
  if (!file_) return;
  if (file_->is_in_archive()) {
    dwarf_.reset(dwarf_begin_elf(file_->elf(), DWARF_C_READ, nullptr));
    return;
  }
  // From a descriptor libdw learns the directory, where it looks for .dwo and dwz files.
  descriptor_.reset(open(file_->path().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  dwarf_.reset(dwarf_begin(descriptor_.get(), DWARF_C_READ));
}

}  // namespace sonde::host
