#include "types/libclang.h"

#include <dlfcn.h>

namespace sonde::types {
namespace {

Result<Libclang> open_libclang() {
  void* library = nullptr;
  for (const char* name : {"libclang-19.so.19", "libclang-19.so", "libclang.so.19.1"}) {
    if (library == nullptr) library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  }
  if (library == nullptr) {
    return std::unexpected(Error{.message = "C definitions need libclang 19, which cannot be loaded",
                                 .code = ENOENT,
                                 .help = "install the package libclang1-19"});
  }
  Libclang clang;
  bool is_whole = true;
  const auto bind = [&]<typename Pointer>(Pointer& function, const char* name) {
    function = reinterpret_cast<Pointer>(dlsym(library, name));
    is_whole = is_whole && function != nullptr;
  };
#define SONDE_BIND_FUNCTION(name) bind(clang.name, "clang_" #name);
  SONDE_LIBCLANG_FUNCTIONS(SONDE_BIND_FUNCTION)
#undef SONDE_BIND_FUNCTION
  if (!is_whole) return failure("libclang 19 lacks a function that C definitions need");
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
