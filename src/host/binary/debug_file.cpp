#include "host/binary/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <zlib.h>

#include <utility>

#include "base/bytes.h"
#include "base/directory.h"
#include "base/text.h"
#include "host/binary/debug/debuginfod.h"
#include "host/binary/debug/dwarf_problems.h"

namespace sonde::host {
namespace {

constexpr std::string_view kDebugDirectory = "/usr/lib/debug";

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
  // A dwz file may have nothing but strings.
  if (!file.has_dwarf("info") && !file.has_dwarf("str") && file.section_of_type(SHT_SYMTAB) == nullptr)
    return false;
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
  result.insert(result.end(), {home, home + "/.debug", root + std::string(kDebugDirectory)});
  if (!root.empty()) result.emplace_back(kDebugDirectory);
  return result;
}

std::string name_by_build_id(const std::string& id) {
  return id.size() > 2 ? fmt::format(".build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)) : "";
}

std::shared_ptr<ElfFile> open_if_wanted(const std::string& path, const Wanted& wanted) {
  const std::shared_ptr<ElfFile> file =
      is_regular_file(path) ? ElfFile::open(path).value_or(nullptr) : nullptr;
  return file && is_wanted(*file, wanted) ? file : nullptr;
}

std::string about(const std::string& path, std::string_view reason) {
  return fmt::format("the debug information of {} {}", path, reason);
}

// Null if no server has it.
Result<std::shared_ptr<ElfFile>> fetch(const std::string& build_id) {
  return open_if_wanted(TRY(ask_debuginfod(build_id)), {.build_id = build_id});
}

// Where a file is, also when that is in another mount namespace.
std::string resolved(const std::string& path) {
  const std::string real = root_in(path).empty() ? real_path(path) : "";
  return real.empty() ? path : real;
}

std::shared_ptr<ElfFile> find_near(const ElfFile& binary, const Wanted& wanted, const std::string& path,
                                   const std::vector<std::string>& directories) {
  const std::string root = root_in(path);
  const std::string real = resolved(path);
  const std::string home(directory_name(real));
  const std::string name(base_name(real));

  std::vector<std::string> names{name_by_build_id(wanted.build_id)};
  for (const std::string& file : {wanted.link, name + ".debug", name}) {
    if (!file.empty())
      names.insert(names.end(), {file, fmt::format("{}/{}", slice(home, root.size()), file)});
  }
  for (const std::string& directory : search_path(home, root, directories)) {
    for (const std::string& file : names) {
      const std::string candidate = fmt::format("{}/{}", directory, file);
      if (is_same_file(candidate, binary.path())) continue;
      if (std::shared_ptr<ElfFile> found = open_if_wanted(candidate, wanted)) return found;
    }
  }
  return nullptr;
}

// The file into which dwz has moved what `path` shares with others. Its link is a path, which for an
// installed package is below /usr/lib/debug.
std::shared_ptr<ElfFile> find_shared_part(const Wanted& wanted, const std::string& path,
                                          const std::vector<std::string>& directories) {
  const std::string root = root_in(path);
  const std::string home(directory_name(resolved(path)));
  std::string_view installed = wanted.link;
  if (installed.starts_with(kDebugDirectory)) installed.remove_prefix(kDebugDirectory.size());
  std::vector<std::string> candidates{(wanted.link.starts_with('/') ? root : home + '/') + wanted.link};
  for (const std::string& directory : search_path(home, root, directories)) {
    for (const std::string& name :
         {name_by_build_id(wanted.build_id), std::string(installed), std::string(base_name(wanted.link))}) {
      candidates.push_back(fmt::format("{}/{}", directory, name));
    }
  }
  for (const std::string& candidate : candidates) {
    if (std::shared_ptr<ElfFile> found = open_if_wanted(candidate, wanted)) return found;
  }
  return nullptr;
}

// A profile opens the files of every process, and a few kilobytes of xz can unpack to gigabytes.
std::shared_ptr<ElfFile> unpack_mini_debug_info(std::string_view packed) {
  constexpr size_t kLargest = size_t{128} << 20;
  const auto room = std::make_unique_for_overwrite<uint8_t[]>(kLargest);
  uint64_t memory_limit = kLargest;
  size_t read = 0;
  size_t written = 0;
  if (lzma_stream_buffer_decode(&memory_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()),
                                &read, packed.size(), room.get(), &written, kLargest) != LZMA_OK)
    return nullptr;
  const std::string_view plain(reinterpret_cast<const char*>(room.get()), written);
  return plain.starts_with(ELFMAG) ? ElfFile::unpack(plain) : nullptr;
}

}  // namespace

std::shared_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path,
                                         const std::vector<std::string>& directories) {
  const Wanted wanted = wanted_by(binary);
  if (wanted.build_id.empty() && wanted.link.empty()) return nullptr;
  const std::shared_ptr<ElfFile> found = find_near(binary, wanted, path, directories);
  const size_t root = root_in(path).size();
  return found || root == 0 ? found : find_near(binary, wanted, path.substr(root), directories);
}

std::shared_ptr<ElfFile> find_symbol_file(const ElfFile& binary, const std::string& path,
                                          const std::vector<std::string>& directories) {
  const std::shared_ptr<ElfFile> found = find_debug_file(binary, path, directories);
  if (found || binary.section_of_type(SHT_SYMTAB) != nullptr) return found;
  const std::string_view packed = section_bytes(binary.section(".gnu_debugdata"));
  return packed.empty() ? nullptr : unpack_mini_debug_info(packed);
}

std::shared_ptr<ElfFile> fetch_symbol_file(const ElfFile& binary, const std::string& path,
                                           const std::vector<std::string>& directories) {
  if (!uses_debuginfod() || binary.section_of_type(SHT_SYMTAB) != nullptr ||
      find_debug_file(binary, path, directories))
    return nullptr;
  return fetch(binary.build_id()).value_or(nullptr);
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

DebugInfo DebugInfo::find(const std::shared_ptr<ElfFile>& binary, const std::string& path,
                          const std::vector<std::string>& directories, Debuginfod debuginfod) {
  const auto without = [&](std::string_view reason) {
    DebugInfo none;
    none.problem_ = reason.empty() ? "" : about(path, reason);
    return none;
  };
  std::shared_ptr<ElfFile> file =
      binary->has_dwarf("info") ? binary : find_debug_file(*binary, path, directories);
  if ((!file || !file->has_dwarf("info")) && debuginfod == Debuginfod::kAsked) {
    const Result<std::shared_ptr<ElfFile>> fetched = fetch(binary->build_id());
    if (!fetched) return without("cannot be fetched from debuginfod: " + fetched.error().message);
    file = *fetched;
  }
  if (!file || !file->has_dwarf("info")) return without("");

  DebugInfo info(file);
  info.binary_path_ = path;
  // The shared part comes first, since libdw would otherwise seek it by itself, and take any file.
  if (const Result<> added = info.add_shared_part(directories, debuginfod); !added)
    return without(added.error().message);
  if (const std::string reason = why_unusable(*file, info.dwarf()); !reason.empty()) return without(reason);
  return info;
}

Result<> DebugInfo::add_shared_part(const std::vector<std::string>& directories, Debuginfod debuginfod) {
  const char* link = nullptr;
  const void* id = nullptr;
  const ssize_t id_size = dwarf_ ? dwelf_dwarf_gnu_debugaltlink(dwarf(), &link, &id) : 0;
  if (id_size == 0) return {};
  if (id_size < 0) return failure("is damaged (.gnu_debugaltlink names no file)");
  const Wanted wanted{hexadecimal({static_cast<const char*>(id), static_cast<size_t>(id_size)}), link};
  std::shared_ptr<ElfFile> file = find_shared_part(wanted, file_->path(), directories);
  if (!file && debuginfod == Debuginfod::kAsked) file = fetch(wanted.build_id).value_or(nullptr);
  if (!file) return failure("is partly in the dwz file {}, which is missing or from another build", link);
  shared_part_ = std::make_unique<DebugInfo>(file);
  if (const std::string reason = why_unusable(*file, shared_part_->dwarf()); !reason.empty())
    return failure("is partly in the dwz file {}, which {}", file->path(), reason);
  dwarf_setalt(dwarf(), shared_part_->dwarf());
  return {};
}

const std::string& DebugInfo::problem() {
  if (!problem_) {
    const std::string reason = dwarf_ ? why_incomplete(dwarf(), resolved(binary_path_)) : "";
    problem_ = reason.empty() ? "" : about(binary_path_, reason);
  }
  return *problem_;
}

bool DebugInfo::was_overwritten() const {
  return (file_ && file_->was_overwritten()) || (shared_part_ && shared_part_->was_overwritten());
}

}  // namespace sonde::host
