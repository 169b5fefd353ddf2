#pragma once

#include <set>
#include <string>

#include "ast/ast.h"
#include "providers/provider.h"
#include "sema/script.h"

// What can be told from a probe's text alone, through the macros and #defines that it uses.
namespace sonde::sema {

struct Mentions {
  providers::Needs needs;
  std::set<std::string> maps;
  bool acts_at_once = false;  // see builtins::kActsAtOnce
};

Mentions find_mentions(Script& script, const ast::Probe& probe);

}  // namespace sonde::sema
