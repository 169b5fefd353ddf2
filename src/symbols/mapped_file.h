#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "host/binary/source/source_frame.h"
#include "symbols/frame_rules.h"
#include "symbols/python/interpreter.h"
#include "symbols/symbol_table.h"

namespace sonde::symbols {

// Where to look for a file's debug file, besides the usual places.
struct DebugSearch {
  const std::vector<std::string>& directories;
  pid_t viewer = 0;  // a process that maps the file: its mount namespace is searched while it runs
};

inline constexpr std::string_view kVdsoPath = "[vdso]";

// A file that a process has mapped for execution. It is read on first use. Until then `handle` keeps it
// readable, even if it is deleted or its mount namespace ends. Addresses here are link-time addresses.
class MappedFile {
 public:
  // `handle` may be an O_PATH descriptor, or none if the file could not be found.
  MappedFile(std::string path, Fd handle);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  // A path that leads to the same bytes now, or "".
  [[nodiscard]] std::string current_path() const;
  // Whether path() leads to the file, so that the handle is only a precaution.
  [[nodiscard]] bool is_at_path() const;
  [[nodiscard]] bool has_handle() const { return static_cast<bool>(handle_); }
  [[nodiscard]] Fd open_as_it_grows() const;
  void release_handle() { handle_.reset(); }
  void forget_contents();

  // Where the first byte of an executable mapping from `offset` was linked. Nothing if this is no ELF file.
  std::optional<uint64_t> address_of(uint64_t offset);
  bool contains(uint64_t address);
  std::string_view build_id();
  bool is_go();
  // By its call frame information, for code without a symbol. The address itself if that does not tell.
  uint64_t function_start(uint64_t address);
  std::optional<SymbolTable::Match> symbol(uint64_t address, bool demangles, const DebugSearch& search);
  host::SourceFrames source(uint64_t address, bool demangles, const DebugSearch& search);
  // Null if no call frame information covers the address. Valid until the next call.
  const FrameRules* frame_rules(uint64_t address, const DebugSearch& search);

  // What programs call the file: see unwind_abi.h. Nothing if it could not be found.
  [[nodiscard]] std::optional<uint64_t> key() const;
  // See make_unwind_table(). It is made anew for each call.
  std::vector<uint64_t> unwind_table(const DebugSearch& search);
  // Null unless the file is CPython.
  const PythonInterpreter* python();

 private:
  struct Contents;
  Contents& contents();
  // Reading the mapping of a file that has been cut short since would be fatal.
  [[nodiscard]] bool has_changed() const { return has_handle() && current_path().empty(); }

  std::string path_;
  Fd handle_;
  struct stat status_{};
  std::unique_ptr<Contents> contents_;
};

}  // namespace sonde::symbols
