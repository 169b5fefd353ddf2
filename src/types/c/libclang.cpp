#include "types/c/libclang.h"

#include "base/shared_library.h"

namespace sonde::types {
namespace {

Result<Libclang> open_libclang() {
  SharedLibrary library({"libclang-19.so.19", "libclang-19.so", "libclang.so.19.1"});
  if (!library.is_loaded()) {
    return std::unexpected(Error{.message = "C definitions need libclang 19, which cannot be loaded",
                                 .code = ENOENT,
                                 .help = "install the package libclang1-19"});
  }
  Libclang clang;
#define SONDE_BIND_FUNCTION(name) library.bind(clang.name, "clang_" #name);
  SONDE_LIBCLANG_FUNCTIONS(SONDE_BIND_FUNCTION)
#undef SONDE_BIND_FUNCTION
  if (!library) return failure("libclang 19 lacks a function that C definitions need");
  return clang;
}

}  // namespace

std::string Libclang::take(CXString text) const {
  const char* bytes = getCString(text);
  std::string copy = bytes == nullptr ? "" : bytes;
  disposeString(text);
  return copy;
}

Result<const Libclang*> Libclang::load() {
  static const Result<Libclang> kLoaded = open_libclang();
  if (!kLoaded) return std::unexpected(kLoaded.error());
  return &*kLoaded;
}

}  // namespace sonde::types
