#include "types/c/clang_unit.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

namespace sonde::types {
namespace {

// Debian's libclang lies apart from Clang's own headers, such as stddef.h, and does not find them.
constexpr const char* kResourceDirectory = "/usr/lib/llvm-19/lib/clang/19";

}  // namespace

std::string ClangUnit::Problem::subject() const {
  const size_t start = message.find('\'') + 1;
  return start == 0 ? "" : message.substr(start, message.find('\'', start) - start);
}

ClangUnit::ClangUnit(const Libclang& clang, ClangCommand command)
    : clang_(clang), command_(std::move(command)), index_(clang.createIndex(0, 0)) {}

ClangUnit::~ClangUnit() {
  clang_.disposeTranslationUnit(unit_);
  clang_.disposeIndex(index_);
}

Result<std::unique_ptr<ClangUnit>> ClangUnit::parse(ClangCommand command) {
  const Libclang& clang = *TRY(Libclang::load());
  auto unit = std::make_unique<ClangUnit>(clang, std::move(command));
  const ClangCommand& kept = unit->command_;

  std::vector<const char*> arguments = {"-xc", "-ferror-limit=0", "-fno-spell-checking"};
  if (access(kResourceDirectory, F_OK) == 0)
    arguments.insert(arguments.end(), {"-resource-dir", kResourceDirectory});
  for (const std::string& argument : kept.arguments) arguments.push_back(argument.c_str());
  std::vector<CXUnsavedFile> files;
  files.reserve(kept.virtual_files.size());
  for (const auto& [path, text] : kept.virtual_files) {
    files.push_back({.Filename = path.c_str(), .Contents = text.data(), .Length = text.size()});
  }
  unsigned options = CXTranslationUnit_DetailedPreprocessingRecord | CXTranslationUnit_KeepGoing;
  if (kept.skips_bodies) options |= CXTranslationUnit_SkipFunctionBodies;
  // Otherwise libclang parses on a new thread, and aborts if there is no memory for one. The variable is
  // removed again so that no child inherits it.
  setenv("LIBCLANG_NOTHREADS", "1", 1);
  const CXErrorCode status = clang.parseTranslationUnit2(
      unit->index_, kept.file.c_str(), arguments.data(), static_cast<int>(arguments.size()), files.data(),
      static_cast<unsigned>(files.size()), options, &unit->unit_);
  unsetenv("LIBCLANG_NOTHREADS");
  if (status != CXError_Success)
    return failure("Clang gave up on the C (libclang error {})", static_cast<int>(status));
  return unit;
}

ClangUnit::Position ClangUnit::position(CXSourceLocation location) const {
  Position found;
  CXFile file = nullptr;
  clang_.getExpansionLocation(location, &file, &found.line, &found.column, &found.offset);
  found.file = clang_.take(clang_.getFileName(file));
  return found;
}

std::vector<CXCursor> ClangUnit::children(CXCursor parent) const {
  std::vector<CXCursor> found;
  const auto collect = [](CXCursor child, CXCursor, CXClientData list) {
    static_cast<std::vector<CXCursor>*>(list)->push_back(child);
    return CXChildVisit_Continue;
  };
  clang_.visitChildren(parent, collect, &found);
  return found;
}

std::map<std::string, uint32_t> ClangUnit::inclusions() const {
  struct Search {
    const ClangUnit* unit;
    std::map<std::string, uint32_t> offsets;
  } search{.unit = this};
  const auto note = [](CXFile file, CXSourceLocation* stack, unsigned depth, CXClientData data) {
    auto& [unit, offsets] = *static_cast<Search*>(data);
    if (depth == 0) return;
    const Position outermost = unit->position(stack[depth - 1]);
    if (outermost.file != unit->command_.file) return;
    offsets.try_emplace(unit->clang_.take(unit->clang_.getFileName(file)), outermost.offset);
  };
  clang_.getInclusions(unit_, note, &search);
  return std::move(search.offsets);
}

std::vector<ClangUnit::Problem> ClangUnit::problems() const {
  std::vector<Problem> found;
  for (unsigned i = 0, count = clang_.getNumDiagnostics(unit_); i < count; ++i) {
    CXDiagnostic diagnostic = clang_.getDiagnostic(unit_, i);
    if (clang_.getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error) {
      const CXSourceLocation location = clang_.getDiagnosticLocation(diagnostic);
      found.push_back({.message = clang_.take(clang_.getDiagnosticSpelling(diagnostic)),
                       .position = position(location),
                       .is_in_system_header = clang_.Location_isInSystemHeader(location) != 0});
    }
    clang_.disposeDiagnostic(diagnostic);
  }
  if (found.empty()) return found;
  const std::map<std::string, uint32_t> included_at = inclusions();
  for (Problem& problem : found) {
    if (problem.position.file == command_.file) {
      problem.main_offset = problem.position.offset;
    } else if (const auto inclusion = included_at.find(problem.position.file);
               inclusion != included_at.end()) {
      problem.main_offset = inclusion->second;
    }
  }
  return found;
}

}  // namespace sonde::types
