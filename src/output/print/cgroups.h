#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

namespace sonde::output {

// Finds the paths of cgroups in the mounted hierarchies.
class Cgroups {
 public:
  // "unified:/a,cpu:/b", for the hierarchies that match the wildcard `pattern` and have that id.
  std::string paths(uint64_t id, const std::string& pattern);

 private:
  struct Hierarchy {
    std::string mount;
    std::unordered_map<uint64_t, std::string> paths;
    uint64_t scanned_at = 0;
  };

  void read_mounts();
  static const std::string* find(Hierarchy& hierarchy, uint64_t id, bool is_unified);

  std::map<std::string, Hierarchy> hierarchies_;
  bool has_read_mounts_ = false;
};

}  // namespace sonde::output
