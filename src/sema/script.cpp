#include "sema/script.h"

#include <optional>
#include <utility>

#include "ast/parse.h"
#include "builtins/builtin.h"

namespace sonde::sema {

const Script::Define* Script::find_define(const std::string& name) {
  if (const auto known = defines_.find(name); known != defines_.end()) return &known->second;
  std::optional<std::string> text = catalog_.find_define(name);
  if (!text) return nullptr;
  Diagnostics ignored;
  const uint32_t file = sources.add("#define " + name, *text);
  const ast::NodeRef body = ast::parse_expression(sources, file, define_nodes_, ignored).value_or(nullptr);
  return &(defines_[name] = {.text = *std::move(text), .body = body});
}

ast::NodeRef Script::define_body(const ast::Node& node) {
  const auto* word = node.as<ast::Identifier>();
  if (word == nullptr) return nullptr;
  const builtins::Builtin* builtin = builtins::find(word->name);
  const Define* define = builtin != nullptr && builtin->hides_defines() ? nullptr : find_define(word->name);
  return define != nullptr ? define->body : nullptr;
}

}  // namespace sonde::sema
