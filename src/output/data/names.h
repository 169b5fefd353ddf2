#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "artifact/abi.h"
#include "host/binary/language.h"
#include "host/binary/source/source_frame.h"

namespace sonde::output {

struct Symbol {
  std::string name;  // demangled; empty if the address has none
  uint64_t offset = 0;
  uint64_t size = 0;   // of a kernel symbol: the distance to the next one
  std::string module;  // the path of the binary; not shown for the kernel
  // Of user code in a file: its build id, and the link-time address. Without a name, `offset` counts from
  // where the function seems to begin.
  std::string build_id;
  uint64_t address_in_file = 0;
  host::Language language = host::Language::kC;
};

struct UnwoundStack {
  abi::Image image{};
  std::vector<uint64_t> addresses;  // and the other words of unwind_abi.h, innermost first
};

struct PythonFrame {
  std::string function;  // empty if it is not known
  std::string path;
  uint32_t line = 0;
};

// What only the traced machine knows about the numbers in a record. Output remembers the symbols of
// one map while it prints that map, and asks again for each event.
class Names {
 public:
  virtual ~Names() = default;

  virtual Symbol kernel_symbol(uint64_t address) = 0;
  // `is_caller`: the address is one that a frame returns to.
  virtual Symbol user_symbol(const abi::Image& image, uint64_t address, bool is_caller) = 0;
  // Of the instruction that covers the address. Only this reads debug information.
  virtual host::SourceFrames user_source(const abi::Image& /*image*/, uint64_t /*address*/) { return {}; }
  virtual host::SourceFrames kernel_source(uint64_t /*address*/) { return {}; }
  // Null if the sample was lost. Valid until the next call.
  virtual const UnwoundStack* unwound_stack(uint64_t id) = 0;
  virtual PythonFrame python_frame(uint64_t /*word*/) { return {}; }
  // The text of a tracepoint's `format` file, or nothing. Asked once for each event.
  virtual std::string event_format(std::string_view subsystem, std::string_view event) = 0;
  // For the enumerators that a `print fmt` leaves unresolved.
  virtual std::optional<int64_t> kernel_enumerator(std::string_view name) = 0;
};

}  // namespace sonde::output
