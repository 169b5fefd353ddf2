#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "ast/ast.h"
#include "base/diagnostics.h"
#include "base/result.h"

namespace sonde::ast {

inline constexpr size_t kMaxScriptBytes = size_t{32} << 20;
inline constexpr size_t kMaxNodes = 500'000;
inline constexpr uint32_t kMaxNesting = 500;  // the height of the tree, so that any walk may recurse

// Adds a script to `sources` as UTF-8 with plain newlines, whatever BOM, line ends or UTF-16 it has.
Result<uint32_t> add_script(Sources& sources, std::string name, std::string_view bytes,
                            Diagnostics& diagnostics);

// Parses a script and all that it imports from `directory`. It goes on after an error, to find more.
Result<Program> parse(Sources& sources, uint32_t file, const std::string& directory,
                      Diagnostics& diagnostics);

// Parses a whole file as one expression, such as the body of a #define. Its nodes join `program`.
Result<NodeRef> parse_expression(const Sources& sources, uint32_t file, Program& program,
                                 Diagnostics& diagnostics);

// Calls `visit` for each direct child of `node`, those inside its type included.
void for_each_child(const Node& node, const std::function<void(const Node&)>& visit);

// The operator as it is written.
std::string_view spelling(BinaryOp op);

}  // namespace sonde::ast
