#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sonde::host {

// A tracepoint's format file.
struct TracepointFormat {
  struct Field {
    enum class Storage : uint8_t { kInline, kDataLoc, kRelLoc };

    std::string name;
    std::string type;  // as declared, without array bounds, __data_loc or __rel_loc: "const char *"
    uint32_t offset = 0;
    uint32_t size = 0;
    bool is_signed = false;
    bool is_array = false;  // dynamic arrays too
    uint32_t count = 0;     // elements of an inline array; 0 where the file does not say
    Storage storage = Storage::kInline;
  };

  uint64_t id = 0;
  std::string text;           // the whole file
  std::vector<Field> fields;  // without the common_* ones
  uint32_t record_size = 0;   // without dynamic arrays

  [[nodiscard]] const Field* field(std::string_view name) const;
};

Result<TracepointFormat> parse_tracepoint_format(std::string text);

}  // namespace sonde::host
