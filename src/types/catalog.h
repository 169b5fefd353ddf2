#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <elfutils/libdw.h>
#include "base/diagnostics.h"
#include "base/result.h"
#include "types/type.h"

namespace sonde::host {
class Host;
}

namespace sonde::types {

// The C of a script and of the command line.
struct CInput {
  struct File {
    std::string path;
    SourceRange range;  // of the import
  };

  std::vector<SourceRange> definitions;
  std::vector<File> headers;
  std::vector<File> sources;                     // .bpf.c
  std::vector<std::string> include_directories;  // -I
  std::vector<std::string> includes;             // --include
};

struct Enumerator {
  Type type = nullptr;
  int64_t value = 0;
};

// An integer macro of a kernel header that is not installed.
struct SuppliedMacro {
  int64_t value = 0;
  std::string_view source;  // where sonde found it, to follow "from"
};

struct Function {
  struct Parameter {
    std::string name;
    Type type = nullptr;
  };

  std::vector<Parameter> parameters;
  Type result = nullptr;
};

// Where a probe makes names visible besides the script's C and vmlinux.
struct Scope {
  std::vector<std::string> modules;  // searched before vmlinux; other modules are searched last
  std::string binary;                // its debug information is searched before the kernel
};

// Finds C types and constants by name: in the script's C first, then as Scope says. Nothing is read,
// and Clang is not loaded, until a name needs it.
class Catalog {
 public:
  Catalog(TypeTable& table, host::Host& host);
  ~Catalog();
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  // Call this once, before any look-up. Clang's errors become diagnostics on the script's own lines.
  Result<> add_c(const CInput& input, const Sources& sources, Diagnostics& diagnostics);

  // "struct inode", "enum pid_type", "pid_t" or "unsigned long"; null if there is none. Pointers that
  // the kernel marks __user are in Space::kUser, and all others in Space::kUnknown.
  Type find_type(std::string_view name, const Scope& scope);
  // From the kernel alone, whatever the script defines.
  Type find_kernel_type(std::string_view name);
  std::optional<Enumerator> find_enumerator(std::string_view name, const Scope& scope);
  // The same from the script's C alone, which never reads BTF.
  std::optional<Enumerator> find_script_enumerator(std::string_view name);
  // The tokens of an object-like #define, unexpanded and without comments.
  std::optional<std::string> find_define(std::string_view name);
  // The last resort for a name in a script that includes a kernel header. It may have Clang read many
  // headers.
  std::optional<SuppliedMacro> supply_macro(std::string_view name);

  // A function of an imported .bpf.c file, and the LLVM bitcode of those files.
  const Function* find_c_function(std::string_view name);
  [[nodiscard]] const std::vector<std::string>& bitcode() const;

  // The prototype of a kernel function, from BTF. `module` may be empty.
  std::optional<Function> kernel_function(std::string_view name, std::string_view module);
  // The arguments of a raw tracepoint, with their names where BTF has them.
  std::optional<Function> raw_tracepoint(std::string_view name, std::string_view module);
  // The prototype of the function at a link-time address of a binary, from its debug information.
  std::optional<Function> user_function(const std::string& binary, uint64_t address);
  // Of a variable or a function's result in that debug information.
  Type type_of(const std::string& binary, Dwarf_Die owner);

  // Candidates for "did you mean": slow, so only for errors.
  std::vector<std::string> type_names(const Scope& scope);
  std::vector<std::string> constant_names(const Scope& scope);

  TypeTable& table();

 private:
  struct Importers;
  std::unique_ptr<Importers> importers_;
};

}  // namespace sonde::types
