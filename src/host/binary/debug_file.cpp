#include <zlib.h>

#include <cstdlib>

#include "base/bytes.h"
#include "base/directory.h"
#include "base/text.h"
#include "host/binary/binary.h"
#include "host/binary/elf_file.h"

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

bool is_wanted(const std::string& path, const Wanted& wanted) {
  const auto file = ElfFile::open(path);
  if (!file || (!(*file)->has_dwarf() && (*file)->section(".symtab") == nullptr)) return false;
  if (!wanted.build_id.empty()) return (*file)->build_id() == wanted.build_id;
  const std::string_view bytes = (*file)->image();
  return !wanted.link.empty() &&
         wanted.checksum == crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// "/proc/PID/root" for a path into another mount namespace.
std::string root_of(const std::string& path) {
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

std::string find_debug_file(const std::string& path, const std::vector<std::string>& directories) {
  const auto binary = ElfFile::open(path);
  if (!binary) return {};
  const Wanted wanted = wanted_by(**binary);
  const std::string root = root_of(path);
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
      std::string candidate = fmt::format("{}/{}", directory, file);
      if (!is_same_file(candidate, path) && is_wanted(candidate, wanted)) return candidate;
    }
  }
  return {};
}

}  // namespace sonde::host
