#include "symbols/demangle.h"

#include <cstddef>
#include <string_view>

// Or else libiberty declares a basename that conflicts with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace sonde::symbols {
namespace {

void append(const char* piece, size_t size, void* name) {
  static_cast<std::string*>(name)->append(piece, size);
}

}  // namespace

std::string demangle(const char* symbol) {
  const std::string_view mangled = symbol;
  if (!mangled.starts_with("_Z") && !mangled.starts_with("_R")) return symbol;
  // Rust first: its legacy names are valid C++ names too, but for their hash and escapes.
  for (const auto demangler : {rust_demangle_callback, cplus_demangle_v3_callback}) {
    std::string name;
    if (demangler(symbol, DMGL_PARAMS | DMGL_ANSI, append, &name) != 0) return name;
  }
  return symbol;
}

}  // namespace sonde::symbols
