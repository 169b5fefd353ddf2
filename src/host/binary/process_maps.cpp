#include "host/binary/process_maps.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <utility>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"
#include "host/kernel/processes.h"

namespace sonde::host {
namespace {

constexpr std::string_view kDeletedMark = " (deleted)";

uint64_t take_number(std::string_view& line, char separator, int base) {
  return to_unsigned(take_until(line, separator), base).value_or(0);
}

}  // namespace

bool Region::is_deleted() const { return path.ends_with(kDeletedMark); }

std::string_view Region::unmarked_path() const {
  return std::string_view(path).substr(0, path.size() - (is_deleted() ? kDeletedMark.size() : 0));
}

std::string Region::link_in(pid_t pid) const {
  return fmt::format("{}/map_files/{:x}-{:x}", process_directory(pid), start, end);
}

std::vector<Region> executable_regions(pid_t pid) {
  return parse_executable_regions(read_file(process_directory(pid) + "/maps").value_or(""));
}

std::vector<Region> parse_executable_regions(std::string_view maps) {
  std::vector<Region> regions;
  while (!maps.empty()) {
    std::string_view line = take_until(maps, '\n');
    Region region{.start = take_number(line, '-', 16), .end = take_number(line, ' ', 16)};
    if (!take_until(line, ' ').contains('x')) continue;
    region.offset = take_number(line, ' ', 16);
    const uint64_t device_major = take_number(line, ':', 16);
    region.device = makedev(device_major, take_number(line, ' ', 16));
    region.inode = take_number(line, ' ', 10);
    region.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    regions.push_back(std::move(region));
  }
  return regions;
}

std::string root_of(pid_t pid) {
  if (pid == 0) return {};
  const std::string process = process_directory(pid);
  std::string root = process + "/root";
  const bool is_ours = is_same_file(process + "/ns/mnt", "/proc/self/ns/mnt") && is_same_file(root, "/");
  return is_ours ? "" : root;
}

}  // namespace sonde::host
