#include "sema/needs.h"

#include <vector>

#include "ast/parse.h"

namespace sonde::sema {
namespace {

bool is_args(const ast::Node& node) {
  const auto* identifier = node.as<ast::Identifier>();
  return identifier != nullptr && identifier->name == "args";
}

class Scanner {
 public:
  explicit Scanner(const Script& script) : script_(script) {}

  Mentions scan(const ast::Probe& probe) {
    pending_ = {probe.predicate, probe.body};
    while (!pending_.empty()) {
      const ast::NodeRef node = pending_.back();
      pending_.pop_back();
      if (node != nullptr) visit(*node);
    }
    return std::move(mentions_);
  }

 private:
  void visit(const ast::Node& node) {
    providers::Needs& needs = mentions_.needs;
    if (const auto* field = node.as<ast::Field>(); field != nullptr && is_args(*field->object)) {
      needs.fields.insert(field->name.text);
      return;
    }
    if (const auto* call = node.as<ast::Call>()) {
      note_name(call->name.text);
      if (call->name.text == "has_field" && call->arguments.size() == 2 && is_args(*call->arguments[0]) &&
          note_field(*call->arguments[1])) {
        return;
      }
      needs.record |= call->name.text == "format" || call->name.text == "symbolic";
    }
    if (const auto* identifier = node.as<ast::Identifier>()) note_name(identifier->name);
    if (const auto* map = node.as<ast::Map>()) mentions_.maps.insert(map->name);
    ast::for_each_child(node, [&](const ast::Node& child) { pending_.push_back(&child); });
  }

  // False for a name that a macro's caller may supply.
  bool note_field(const ast::Node& name) {
    const auto* string = name.as<ast::String>();
    const auto* word = name.as<ast::Identifier>();
    if (string == nullptr && (word == nullptr || !script_.macros.empty())) return false;
    mentions_.needs.fields.insert(string != nullptr ? string->value : word->name);
    return true;
  }

  void note_name(const std::string& name) {
    if (!names_.insert(name).second) return;
    providers::Needs& needs = mentions_.needs;
    needs.all_fields |= name == "args";
    needs.retval |= name == "retval";
    needs.numbered |= name.starts_with("arg") && name.size() > 3 && name[3] >= '0' && name[3] <= '9';
    if (const auto overloads = script_.macros.find(name); overloads != script_.macros.end()) {
      for (const ast::Macro* macro : overloads->second) pending_.push_back(macro->body);
    }
  }

  const Script& script_;
  Mentions mentions_;
  std::set<std::string> names_;
  std::vector<ast::NodeRef> pending_;
};

}  // namespace

Mentions find_mentions(const Script& script, const ast::Probe& probe) { return Scanner(script).scan(probe); }

}  // namespace sonde::sema
