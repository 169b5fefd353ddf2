#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

namespace sonde {

// A library that is loaded only when it is needed, so that other runs do not pay for it. It is never
// unloaded.
class SharedLibrary {
 public:
  // Loads the first of these files that there is.
  explicit SharedLibrary(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (handle_ == nullptr) handle_ = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
      if (handle_ == nullptr && error_.empty()) error_ = dlerror();
    }
  }

  // Sets `function`, to null if it is missing.
  template <typename Function>
  void bind(Function*& function, const char* name) {
    function = handle_ == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle_, name));
    has_all_ = has_all_ && function != nullptr;
  }

  [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }
  // Why the first of the files could not be loaded.
  [[nodiscard]] const std::string& error() const { return error_; }
  // Whether it is loaded, and has every function that was asked for.
  explicit operator bool() const { return is_loaded() && has_all_; }

 private:
  void* handle_ = nullptr;
  std::string error_;
  bool has_all_ = true;
};

}  // namespace sonde
