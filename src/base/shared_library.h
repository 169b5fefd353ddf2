#pragma once

#include <dlfcn.h>

namespace sonde::host {

// A function of a library that is loaded on first use, and stays. Null if either is missing.
template <typename Function>
Function* library_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  return handle == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle, name));
}

}  // namespace sonde::host
