#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace sonde::host {

// The root of a mount that is attached nowhere, which no other process can see and which ends with the
// descriptor. None on failure, with errno set.
Fd mount_detached(const char* file_system);

// The kernel's tracing file system. Where it is not mounted, this holds a detached mount.
class Tracefs {
 public:
  static Result<Tracefs> open();

  // The error's code is ENOENT when `path` names nothing.
  [[nodiscard]] Result<std::string> read(const std::string& path) const;
  // For a file that takes commands. Invalid if it cannot be written.
  [[nodiscard]] Fd open_to_append(const char* path) const;
  [[nodiscard]] Result<std::vector<std::string>> directories(const std::string& path) const;

 private:
  explicit Tracefs(Fd root) : root_(std::move(root)) {}

  Fd root_;
};

}  // namespace sonde::host
