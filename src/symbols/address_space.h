#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <functional>
#include "symbols/mapped_file.h"

namespace sonde::symbols {

// The executable mappings of one program in one process. A copy shares them until either changes.
class AddressSpace {
 public:
  struct Place {
    MappedFile* file = nullptr;  // null outside every ELF file
    uint64_t address = 0;        // link-time
    bool is_mapped = false;
  };

  // Replaces whatever was there, and says whether that was other code. `file` is null for anonymous memory.
  bool map(uint64_t start, uint64_t end, uint64_t offset, std::shared_ptr<MappedFile> file);
  // Also finds the data of a file, which lies beside its code.
  [[nodiscard]] Place find(uint64_t address) const;
  // The file mapped at `address`, even one that cannot be read.
  [[nodiscard]] MappedFile* file_at(uint64_t address) const;
  [[nodiscard]] std::vector<MappedFile*> files() const;

 private:
  struct Mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    std::shared_ptr<MappedFile> file;

    [[nodiscard]] Place place(uint64_t address) const;
  };

  std::shared_ptr<std::vector<Mapping>> mappings_ = std::make_shared<std::vector<Mapping>>();  // sorted
};

// A process has mapped code.
struct NewMapping {
  pid_t pid;
  const AddressSpace& space;
  MappedFile* file;  // null for anonymous memory
  bool replaces;     // what AddressSpace::map() has said
};
using MappingListener = std::function<void(const NewMapping&)>;

}  // namespace sonde::symbols
