#include "types/c/kernel_headers.h"
#include "arch/arch.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace sonde::types {
namespace {

constexpr auto kKernelFolders = std::to_array<std::string_view>(
    {"acpi/", "asm/", "asm-generic/", "crypto/", "drm/", "generated/", "keys/", "kvm/", "linux/", "media/",
     "net/", "rdma/", "scsi/", "sound/", "target/", "trace/", "uapi/", "video/", "xen/"});

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// A tree may be named directly, or by its folder in /lib/modules. Not every distribution has `source`.
std::string tree_in(const std::string& folder, const char* preferred) {
  for (const char* link : {preferred, "/build"}) {
    if (path_exists(folder + link + "/include")) return folder + link;
  }
  return folder;
}

std::vector<std::string> kernel_include_directories() {
  utsname system{};
  uname(&system);
  std::string source = environment_value("BPFTRACE_KERNEL_SOURCE");
  std::string build = environment_value("BPFTRACE_KERNEL_BUILD");
  if (source.empty()) source = std::string("/lib/modules/") + system.release;
  build = tree_in(build.empty() ? source : build, "/build");
  source = tree_in(source, "/source");
  const std::string machine = "/arch/" + std::string(arch::kKernelFolder);
  return {source + machine + "/include",
          build + machine + "/include/generated",
          source + "/include",
          build + "/include",
          source + machine + "/include/uapi",
          build + machine + "/include/generated/uapi",
          source + "/include/uapi",
          build + "/include/generated/uapi"};
}

}  // namespace

bool is_kernel_header(std::string_view name) {
  return std::ranges::any_of(kKernelFolders,
                             [&](std::string_view folder) { return name.starts_with(folder); });
}

std::vector<std::string> kernel_header_arguments(std::span<const std::string> included) {
  const std::vector<std::string> directories = kernel_include_directories();
  const auto is_installed = [&](const std::string& name) {
    return std::ranges::any_of(directories,
                               [&](const std::string& folder) { return path_exists(folder + "/" + name); });
  };
  if (std::ranges::none_of(included, is_installed)) return {};

  // As the kernel's makefiles do. Newer kernels embed named structs without a member name.
  std::vector<std::string> arguments = {"-D__KERNEL__", "-D__BPF_TRACING__", "-DKBUILD_MODNAME=\"sonde\"",
                                        "-DCC_USING_FENTRY", "-fms-extensions"};
  for (const std::string& folder : directories) arguments.insert(arguments.end(), {"-isystem", folder});
  for (const char* header : {"linux/kconfig.h", "linux/compiler_types.h"}) {
    if (is_installed(header)) arguments.insert(arguments.end(), {"-include", header});
  }
  return arguments;
}

}  // namespace sonde::types
