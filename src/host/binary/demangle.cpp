#include "host/binary/demangle.h"

#include <cstddef>
#include <string_view>

// Or else libiberty declares a basename that conflicts with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include "base/text.h"

namespace sonde::host {
namespace {

void append(const char* piece, size_t size, void* name) {
  static_cast<std::string*>(name)->append(piece, size);
}

}  // namespace

std::string demangle(std::string_view symbol, Parameters parameters) {
  std::string mangled(symbol);
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) return mangled;
  const int style = DMGL_ANSI | (parameters == Parameters::kShown ? DMGL_PARAMS : 0);
  // Rust first: its legacy names are valid C++ names too, but for their hash and escapes.
  for (const auto demangler : {rust_demangle_callback, cplus_demangle_v3_callback}) {
    std::string name;
    if (demangler(mangled.c_str(), style, append, &name) != 0) return name;
  }
  return mangled;
}

bool matches_demangled(std::string_view pattern, std::string_view symbol) {
  const std::string full = demangle(symbol);
  if (full == symbol) return false;
  std::string bare = demangle(symbol, Parameters::kLeftOut);
  if (wildcard_match(pattern, full) || wildcard_match(pattern, bare)) return true;
  // GCC's library marks the functions that return its strings, as in "f[abi:cxx11]".
  const size_t tag = bare.find("[abi:");
  return tag != std::string::npos && wildcard_match(pattern, bare.erase(tag, bare.find(']', tag) + 1 - tag));
}

}  // namespace sonde::host
