#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "types/c/libclang.h"

namespace sonde::types {

struct ClangCommand {
  std::string file;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> virtual_files;  // by path
  bool skips_bodies = true;
};

// One parse of a C file.
class ClangUnit {
 public:
  struct Position {
    std::string file;
    uint32_t line = 0;
    uint32_t column = 0;
    uint32_t offset = 0;
  };
  struct Problem {
    std::string message;
    Position position;
    std::optional<uint32_t> main_offset;  // of the problem itself, or of the #include that led to it
    bool is_in_system_header = false;

    // The first name in quotes, as in "unknown type name 'u32'".
    [[nodiscard]] std::string subject() const;
    [[nodiscard]] bool is_missing_file() const { return message.contains("' file not found"); }
  };

  // This succeeds even if the C has errors: problems() lists them.
  static Result<std::unique_ptr<ClangUnit>> parse(ClangCommand command);
  ~ClangUnit();
  ClangUnit(const ClangUnit&) = delete;
  ClangUnit& operator=(const ClangUnit&) = delete;

  [[nodiscard]] const Libclang& clang() const { return clang_; }
  [[nodiscard]] const ClangCommand& command() const { return command_; }
  [[nodiscard]] CXTranslationUnit handle() const { return unit_; }
  [[nodiscard]] CXCursor root() const { return clang_.getTranslationUnitCursor(unit_); }
  [[nodiscard]] std::vector<Problem> problems() const;
  [[nodiscard]] Position position(CXSourceLocation location) const;
  [[nodiscard]] std::string file_of(CXCursor cursor) const {
    return position(clang_.getCursorLocation(cursor)).file;
  }
  [[nodiscard]] std::vector<CXCursor> children(CXCursor parent) const;

  ClangUnit(const Libclang& clang, ClangCommand command);

 private:
  // For each header, the offset of the main file's #include that first led to it.
  [[nodiscard]] std::map<std::string, uint32_t> inclusions() const;

  const Libclang& clang_;
  ClangCommand command_;
  CXIndex index_;
  CXTranslationUnit unit_ = nullptr;
};

}  // namespace sonde::types
