#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "types/c/clang_unit.h"

namespace sonde::types {

// Clang does not record #undef. A macro with this prefix tells that the rest of its name is undefined.
inline constexpr std::string_view kUndefinedMark = "__sonde_undefined_";

// The object-like macros of a parsed file and its headers.
class ClangMacros {
 public:
  explicit ClangMacros(const ClangUnit& unit);

  // Its tokens; or its value, if it is an integer written with more of C than scripts have, as in
  // _IOR('T', 1, int).
  std::optional<std::string> find(std::string_view name);
  void list(std::vector<std::string>& names) const;

 private:
  struct Body {
    std::string text;
    bool needs_clang = false;
  };

  [[nodiscard]] Body body_of(CXCursor macro) const;
  [[nodiscard]] bool is_foreign(CXToken token, const std::string& spelling) const;
  [[nodiscard]] std::optional<std::string> evaluate(std::string_view name) const;

  const ClangUnit& unit_;
  const Libclang& clang_;
  std::map<std::string, CXCursor, std::less<>> macros_;
  std::map<std::string, std::string, std::less<>> found_;
};

struct CInteger {
  int64_t value = 0;
  bool is_signed = false;
};

// The value that an expression has at the end of the command's file.
std::optional<CInteger> evaluate_integer(ClangCommand command, std::string_view expression);

}  // namespace sonde::types
