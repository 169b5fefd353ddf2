#include "types/c/libclang.h"

#include <new>

#include "base/shared_library.h"

namespace sonde::types {
namespace {

// libclang has an LLVM of its own, which would print its own message and abort. The symbol is that of
// llvm::install_bad_alloc_error_handler().
void throw_when_out_of_memory(SharedLibrary& library) {
  void (*install)(void (*)(void*, const char*, bool), void*) = nullptr;
  library.bind(install, "_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_");
  if (install != nullptr) install([](void*, const char*, bool) { throw std::bad_alloc(); }, nullptr);
}

Result<Libclang> open_libclang() {
  SharedLibrary library({"libclang-19.so.19", "libclang-19.so", "libclang.so.19.1"});
  if (!library.is_loaded()) {
    return std::unexpected(Error{
        .message = fmt::format("C definitions need libclang 19, which cannot be loaded: {}", library.error()),
        .code = ENOENT,
        .help = "install the package libclang1-19; loading it takes about 200 MB of address space"});
  }
  Libclang clang;
#define SONDE_BIND_FUNCTION(name) library.bind(clang.name, "clang_" #name);
  SONDE_LIBCLANG_FUNCTIONS(SONDE_BIND_FUNCTION)
#undef SONDE_BIND_FUNCTION
  if (!library) return failure("libclang 19 lacks a function that C definitions need");
  throw_when_out_of_memory(library);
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
