#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include <string>
#include "host/binary/elf_file.h"

namespace sonde::host {

// What a binary leaves to the dynamic linker. The names point into the file.
struct Linkage {
  // An entry of the global offset table.
  struct Slot {
    std::string_view symbol;  // if empty, `address` is its value, or that of the resolver of an IFUNC
    uint64_t address = 0;
    bool is_resolved_by_code = false;
  };
  struct Section {
    uint64_t address = 0;
    uint64_t size = 0;

    [[nodiscard]] bool contains(uint64_t other) const { return other - address < size; }
  };

  std::string_view soname;
  std::vector<std::string_view> libraries;
  std::string_view run_path;
  std::set<std::string_view> imports;
  std::map<uint64_t, Slot> slots;  // by address; none in a 32-bit binary
  std::vector<Section> stubs;      // the procedure linkage tables
};

Linkage read_linkage(const ElfFile& file);
std::vector<Linkage::Section> stub_sections(const ElfFile& file);

// Where the binary at `path` tells the dynamic linker to look for a library, before the usual places.
std::vector<std::string> paths_to_try(const Linkage& linkage, const std::string& path,
                                      std::string_view library);

}  // namespace sonde::host
