#include "harness/machine.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "arch/arch.h"
#include "base/file.h"
#include "harness/text.h"

namespace sonde::test {
namespace {

std::string setting_or(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::pair<int, int> version_of(const std::string& text) {
  std::pair<int, int> version;
  std::sscanf(text.c_str(), "%d.%d", &version.first, &version.second);
  return version;
}

bool is_on_path(const std::string& name) {
  for (const std::string& directory : split(setting_or("PATH", ""), ':')) {
    if (access(fmt::format("{}/{}", directory, name).c_str(), X_OK) == 0) return true;
  }
  return false;
}

bool is_met(const std::string& need) {
  if (need.starts_with('!')) return !is_met(need.substr(1));
  if (need == "root") return geteuid() == 0;
  if (need == "guest") return in_guest();
  if (need == "host") return !in_guest();
  if (need == "kprobes") return exists("/sys/bus/event_source/devices/kprobe");
  if (need == "pmu") return !glob_paths("/sys/bus/event_source/devices/*/events/cpu?cycles").empty();
  if (need == "cross") return SONDE_IS_CROSS_BUILD != 0;
  if (need == "x86_64" || need == "aarch64") return need == arch::kName;
  if (need.starts_with("program:")) return is_on_path(need.substr(need.find(':') + 1));
  if (need == "postgresql") return exists(unpacked_path("postgresql/.packages"));
  if (need.starts_with("linux>=")) {
    utsname system{};
    uname(&system);
    return version_of(system.release) >= version_of(need.substr(need.find('=') + 1));
  }
  ADD_FAILURE() << "unknown need: " << need;
  return false;
}

std::string program_directory() { return setting_or("SONDE_BIN", build_path("bin")); }

}  // namespace

bool in_guest() { return std::getenv("SONDE_GUEST") != nullptr; }

std::string unmet(std::string_view needs) {
  for (const std::string& need : split(needs, ' ')) {
    if (!is_met(need)) return "needs " + need;
  }
  return "";
}

std::string program(std::string_view name) { return fmt::format("{}/{}", program_directory(), name); }
std::string source_path(std::string_view path) { return fmt::format("{}/{}", SONDE_SOURCE_DIR, path); }
std::string build_path(std::string_view path) { return fmt::format("{}/{}", SONDE_BUILD_DIR, path); }

std::string fixture(std::string_view name) {
  std::string path = fmt::format("{}/{}", setting_or("SONDE_FIXTURES", build_path("tests/fixtures")), name);
  if (exists(path + ".unbuilt")) {
    [&] { GTEST_SKIP() << "the fixture " << name << " is written for another processor"; }();
    throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, ""});
  }
  return path;
}

// Two instructions on arm64. On x86-64 a call of five bytes, in newer kernels after an endbr64.
int offset_past_ftrace() {
  if (is_met("aarch64")) return 12;
  return is_met("linux>=6.2") ? 9 : 5;
}

std::string with_syscalls(std::string text) {
  return replace_all(std::move(text), "{sys}", fmt::format("{}sys_", arch::kSyscallFunctionPrefix));
}

std::string handover_path(std::string_view name) {
  const std::string directory = build_path("tests/handover");
  mkdir(directory.c_str(), 0755);
  return fmt::format("{}/{}", directory, name);
}

std::string unpacked_path(std::string_view folder) {
  return fmt::format("{}/{}", setting_or("SONDE_CACHE", setting_or("HOME", "") + "/.cache/sonde"), folder);
}

void prepare_environment() {
  const std::string path = fmt::format("{0}:{1}:/usr/sbin:/sbin:{2}/usr/bin:{2}/usr/sbin:{2}/sbin",
                                       program_directory(), setting_or("PATH", ""), unpacked_path("root"));
  setenv("PATH", path.c_str(), 1);
  setenv("LC_ALL", "C", 1);
  unsetenv("NO_COLOR");
  unsetenv("DEBUGINFOD_URLS");
}

Scratch::Scratch() : path_("/tmp/sonde-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) std::abort();
  chmod(path_.c_str(), 0755);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::path(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

std::string Scratch::write(std::string_view name, std::string_view bytes, int mode) const {
  std::string file = path(name);
  std::filesystem::create_directories(std::filesystem::path(file).parent_path());
  EXPECT_TRUE(write_file(file, bytes)) << file;
  chmod(file.c_str(), mode);
  return file;
}

}  // namespace sonde::test
