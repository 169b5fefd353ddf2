// The modules that are installed for the running kernel.
#include "host/kernel/modules.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "host/binary/elf_file.h"
#include "host/binary/elf_symbols.h"

namespace sonde::host {
namespace {

// Most modules are compressed, so only a few can be opened for the sake of a hint.
constexpr size_t kMostCandidates = 10;
constexpr uint64_t kMostBytes = 4U << 20;

struct Module {
  std::string name;
  std::string path;
  size_t likeness = 0;
};

bool is_loaded(std::string_view name) {
  return access(fmt::format("/sys/module/{}", name).c_str(), F_OK) == 0;
}

// Its lines are "alias symbol:NAME MODULE".
std::string exporter_of(std::string_view symbol, const std::string& folder) {
  const std::string text = read_file(folder + "/modules.symbols").value_or("");
  const std::string key = fmt::format("alias symbol:{} ", symbol);
  const size_t at = text.find(key);
  if (at == std::string::npos) return {};
  std::string_view rest = std::string_view(text).substr(at + key.size());
  return std::string(take_until(rest, '\n'));
}

// The lines of modules.dep are "kernel/fs/xfs/xfs.ko.xz: DEPENDENCIES".
std::vector<Module> modules_named_like(std::string_view wanted, const std::string& folder) {
  constexpr size_t kTellingLetters = 3;
  wanted.remove_prefix(std::min(wanted.find_first_not_of("_*"), wanted.size()));
  const size_t least = std::clamp<size_t>(wanted.find('_'), 2, kTellingLetters);

  const std::string text = read_file(folder + "/modules.dep").value_or("");
  std::vector<Module> modules;
  for (std::string_view line : split(text, '\n')) {
    const std::string_view path = take_until(line, ':');
    std::string_view file = base_name(path);
    std::string name(take_until(file, '.'));
    std::ranges::replace(name, '-', '_');
    const auto shared = static_cast<size_t>(std::ranges::mismatch(name, wanted).in1 - name.begin());
    if (shared < least || is_loaded(name)) continue;
    modules.push_back({.name = name, .path = fmt::format("{}/{}", folder, path), .likeness = shared});
  }
  std::ranges::sort(modules, [](const Module& a, const Module& b) {
    const auto rank = [](const Module& one) {
      return std::tuple(one.likeness != one.name.size(), ~one.likeness, one.name.size());
    };
    return rank(a) < rank(b);
  });
  modules.resize(std::min(modules.size(), kMostCandidates));
  return modules;
}

bool defines(const Module& module, std::string_view symbols) {
  const Result<std::string> bytes = read_file(module.path);
  const std::shared_ptr<ElfFile> file = bytes ? ElfFile::unpack(*bytes) : nullptr;
  return file != nullptr &&
         std::ranges::any_of(read_symbols(*file, nullptr, LookUp::kByName),
                             [&](const Binary::Symbol& each) { return wildcard_match(symbols, each.name); });
}

}  // namespace

std::string find_unloaded_module(std::string_view symbols, std::string_view likely_name) {
  utsname system{};
  uname(&system);
  const std::string folder = fmt::format("/lib/modules/{}", system.release);
  if (std::string exporter = exporter_of(symbols, folder); !exporter.empty())
    return is_loaded(exporter) ? "" : exporter;

  uint64_t bytes = 0;
  for (const Module& module : modules_named_like(likely_name, folder)) {
    if (bytes > kMostBytes) break;
    bytes += version_of(module.path).value_or(FileVersion{}).size;
    if (defines(module, symbols)) return module.name;
  }
  return {};
}

}  // namespace sonde::host
