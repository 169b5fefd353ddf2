#include "sema/needs.h"

#include <vector>

#include "ast/parse.h"
#include "builtins/builtin.h"

namespace sonde::sema {
namespace {

using builtins::Builtin;
using builtins::Need;

// It may find more than the probe turns out to use, as in a branch that is not compiled, but never less.
class Scanner {
 public:
  explicit Scanner(Script& script) : script_(script) {}

  Mentions scan(const ast::Probe& probe) {
    pending_ = {probe.predicate, probe.body};
    while (!pending_.empty()) {
      const ast::NodeRef node = pending_.back();
      pending_.pop_back();
      if (node != nullptr) visit(*node);
    }
    // Some fields exist only if they are asked for by name. Where the arguments are passed on whole, as to
    // a macro, any field that the probe names may be one of theirs.
    if (mentions_.needs.all_fields) mentions_.needs.fields.merge(other_fields_);
    return std::move(mentions_);
  }

 private:
  void visit(const ast::Node& node) {
    if (const auto* field = node.as<ast::Field>()) {
      if (note_field(*field->object, field->name.text)) return;
    } else if (const auto* call = node.as<ast::Call>()) {
      const Builtin* builtin = builtins::find(call->name.text);
      note_macros(call->name.text);
      if (builtin != nullptr) note_use(*builtin);
      if (builtin != nullptr && builtin->has(builtins::kTestsField) && note_tested_field(*call)) return;
    } else if (const auto* word = node.as<ast::Identifier>()) {
      const Builtin* builtin = builtins::find(word->name);
      note_macros(word->name);
      if (builtin != nullptr && builtin->can_stand_alone()) note_use(*builtin);
      scan_once(script_.define_body(node));
    } else if (const auto* map = node.as<ast::Map>()) {
      mentions_.maps.insert(map->name);
    }
    ast::for_each_child(node, [&](const ast::Node& child) { pending_.push_back(&child); });
  }

  // True if it is a field of `args` or `locals` themselves.
  bool note_field(const ast::Node& object, const std::string& name) {
    const auto* word = object.as<ast::Identifier>();
    const bool may_be_builtin =
        word != nullptr && !script_.macros.contains(word->name) && script_.define_body(object) == nullptr;
    const Builtin* builtin = may_be_builtin ? builtins::find(word->name) : nullptr;
    const Need need = builtin != nullptr ? builtin->need : Need::kNothing;
    providers::Needs& needs = mentions_.needs;
    (need == Need::kArguments ? needs.fields
     : need == Need::kLocals  ? needs.locals
                              : other_fields_)
        .insert(name);
    return need == Need::kArguments || need == Need::kLocals;
  }

  // True if the call needs nothing but that one field of the arguments.
  bool note_tested_field(const ast::Call& call) {
    if (call.arguments.size() != 2) return false;
    const ast::Node& name = *call.arguments[1];
    const auto* string = name.as<ast::String>();
    const auto* word = name.as<ast::Identifier>();
    if (string == nullptr && word == nullptr) return false;
    // A bare word may stand for another name, as a macro's parameter or a #define.
    const bool is_literal =
        string != nullptr || (script_.macros.empty() && script_.define_body(name) == nullptr);
    const std::string& text = string != nullptr ? string->value : word->name;
    if (!is_literal) other_fields_.insert(text);
    return is_literal && note_field(*call.arguments[0], text);
  }

  void note_use(const Builtin& builtin) {
    mentions_.acts_at_once |= builtin.has(builtins::kActsAtOnce);
    const Need need = builtin.need;
    providers::Needs& needs = mentions_.needs;
    needs.all_fields |= need == Need::kArguments;
    needs.all_locals |= need == Need::kLocals;
    needs.goroutine |= need == Need::kGoroutine;
    needs.numbered |= need == Need::kNumberedArguments;
    needs.retval |= need == Need::kResult;
    needs.shown_result |= need == Need::kShownResult;
    needs.record |= need == Need::kRecord;
    needs.registers |= need == Need::kRegisters;
  }

  void note_macros(const std::string& name) {
    const auto overloads = script_.macros.find(name);
    if (overloads == script_.macros.end()) return;
    for (const ast::Macro* macro : overloads->second) scan_once(macro->body);
  }

  void scan_once(ast::NodeRef body) {
    if (bodies_.insert(body).second) pending_.push_back(body);
  }

  Script& script_;
  Mentions mentions_;
  std::set<std::string> other_fields_;
  std::set<ast::NodeRef> bodies_;
  std::vector<ast::NodeRef> pending_;
};

}  // namespace

Mentions find_mentions(Script& script, const ast::Probe& probe) { return Scanner(script).scan(probe); }

}  // namespace sonde::sema
