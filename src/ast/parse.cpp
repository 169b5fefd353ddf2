// A script and the files that it imports.

#include "ast/parse.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "ast/parser.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/suggest.h"
#include "base/text.h"

namespace sonde::ast {
namespace {

constexpr size_t kMaxImportDepth = 64;

bool is_importable(std::string_view path) {
  return path.ends_with(".bt") || path.ends_with(".h") || path.ends_with(".bpf.c");
}

std::string join(const std::string& directory, const std::string& name) {
  if (name.starts_with('/') || directory.empty() || directory == ".") return name;
  return directory + (directory.ends_with('/') ? "" : "/") + name;
}

std::string directory_of(const std::string& path) { return std::string(directory_name(path)); }

mode_t mode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_mode : 0;
}

std::vector<std::string> sorted_entries(const std::string& directory) {
  std::vector<std::string> names = list_directory(directory).value_or(std::vector<std::string>{});
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  return names;
}

class Loader {
 public:
  Loader(Sources& sources, Program& program, Diagnostics& diagnostics)
      : sources_(sources), program_(program), diagnostics_(diagnostics) {}

  void load(uint32_t file, const std::string& directory) {
    files_.push_back(file);
    const auto on_import = [&](const Name& path) { import(path, directory); };
    Parser(sources_, file, program_, diagnostics_, {.is_imported = files_.size() > 1, .import = on_import})
        .script();
    files_.pop_back();
  }

 private:
  void import(const Name& written, const std::string& directory) {
    // A file that imports the main script back closes a cycle like any other.
    if (seen_.empty()) seen_.insert(real_path(std::string(sources_.name(files_.front()))));
    const std::string path = join(directory, written.text);
    if (real_path(path).empty()) {
      // bpftrace's library is made of scripts that are imported by name. Ours is built in, so it needs none.
      if (written.text != "stdlib" && !written.text.starts_with("stdlib/"))
        report_missing(path, written.range);
    } else if (S_ISDIR(mode_of(path))) {
      if (!is_trusted(directory_of(path), written.range) || !is_trusted(path, written.range)) return;
      for (const std::string& name : sorted_entries(path)) {
        const std::string entry = join(path, name);
        if (is_importable(name) && S_ISREG(mode_of(entry))) import_file(entry, written.range);
      }
    } else if (is_importable(path) && S_ISREG(mode_of(path))) {
      import_file(path, written.range);
    } else {
      diagnostics_.error("import-kind"_tag, written.range, fmt::format("cannot import '{}'", path))
          .help("import a .bt, .h or .bpf.c file, or a directory of them");
    }
  }

  void report_missing(const std::string& path, SourceRange range) {
    const int code = errno;
    const std::string meant = did_you_mean(base_name(path), sorted_entries(directory_of(path)));
    diagnostics_
        .error("import-missing"_tag, range, fmt::format("cannot import '{}': {}", path, std::strerror(code)))
        .help(meant.empty() ? "the path is relative to the script that imports it" : meant);
  }

  // Whoever can write to the directory would choose the code that runs in the kernel.
  bool is_trusted(const std::string& directory, SourceRange range) {
    if ((mode_of(directory) & S_IWOTH) == 0) return true;
    diagnostics_
        .error("import-unsafe"_tag, range,
               fmt::format("refusing to import from the world-writable directory '{}'", directory))
        .help("move the files elsewhere, or run chmod o-w on the directory");
    return false;
  }

  void import_file(const std::string& path, SourceRange range) {
    const std::string real = real_path(path);
    if (!seen_.insert(real).second) return;
    if (!is_trusted(directory_of(path), range) || !is_trusted(directory_of(real), range)) return;
    if (path.ends_with(".bt")) {
      import_script(path, range);
    } else {
      (path.ends_with(".h") ? program_.c_headers : program_.c_sources)
          .push_back({.text = real, .range = range});
    }
  }

  void import_script(const std::string& path, SourceRange range) {
    if (files_.size() > kMaxImportDepth) {
      diagnostics_
          .error("import-too-deep"_tag, range,
                 fmt::format("imports are nested more than {} deep", kMaxImportDepth))
          .help("import the files from the main script");
      return;
    }
    const Result<std::string> bytes = read_file(path, kMaxScriptBytes + 1);
    if (!bytes) {
      diagnostics_.error("import-missing"_tag, range, bytes.error().message);
    } else if (const Result<uint32_t> file = add_script(sources_, path, *bytes, diagnostics_)) {
      load(*file, directory_of(path));
    }
  }

  Sources& sources_;
  Program& program_;
  Diagnostics& diagnostics_;
  std::vector<uint32_t> files_;  // being parsed, outermost first
  std::set<std::string> seen_;
};

}  // namespace

Result<Program> parse(Sources& sources, uint32_t file, const std::string& directory,
                      Diagnostics& diagnostics) {
  const size_t errors = diagnostics.error_count();
  Program program;
  Loader(sources, program, diagnostics).load(file, directory);
  if (diagnostics.error_count() > errors) return diagnosed();
  return program;
}

Result<NodeRef> parse_expression(const Sources& sources, uint32_t file, Program& program,
                                 Diagnostics& diagnostics) {
  const size_t errors = diagnostics.error_count();
  const NodeRef node = Parser(sources, file, program, diagnostics, {}).lone_expression();
  if (diagnostics.error_count() > errors) return diagnosed();
  return node;
}

}  // namespace sonde::ast
