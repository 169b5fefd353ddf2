#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/scoped_value.h"
#include "lower/core/unit.h"
#include "lower/core/value.h"
#include "mir/builder.h"
#include "providers/provider.h"

namespace sonde::lower {

class SpanPair;
using Cause = artifact::LossCounter::Cause;

// A builder that knows which program it builds, and which part of the script it is at.
class Emitter : public mir::Builder {
 public:
  // The left side of ??, which may name a field that does not exist.
  struct OptionalFields {
    bool is_missing = false;
    Word is_present = 1;          // in a bundle, decided on the target
    Type assumed_type = nullptr;  // for a field that only the target may have
  };
  // What a program does with one map, in the order of its text.
  struct MapUse {
    uint32_t inserts = 0;
    std::optional<uint32_t> last_print;
    std::optional<Address> is_print_lost;
    std::vector<SourceRange> actions;  // prints and clears since its last use
  };

  // Of a subroutine.
  Emitter(Unit& unit, std::string name);
  // Of a program, which it adds to the artifact.
  Emitter(Unit& unit, const providers::Context& context, const std::vector<artifact::Site>& sites,
          const std::string& name, SourceRange range);
  void finish_program();

  [[nodiscard]] artifact::Program& program() const { return unit.artifact.programs[program_index]; }
  [[nodiscard]] const artifact::Site& first_site() const { return unit.artifact.sites[program().sites[0]]; }
  [[nodiscard]] const artifact::Config& config() const { return unit.settings.config; }
  [[nodiscard]] bool is_portable() const { return unit.settings.options.portable; }
  // Runs alone, and the runtime catches up with it before anything else runs.
  [[nodiscard]] bool runs_once() const;
  [[nodiscard]] const artifact::HookTraits& hook() const { return traits(context->hook); }
  [[nodiscard]] bool has_hook(artifact::Hook hook) const { return context->hook == hook; }
  [[nodiscard]] bool is_in_uprobe() const;

  // Leaves the program, from inside any loops too.
  void leave_probe(std::optional<Word> result = std::nullopt);
  // Runs a loop whose body may call leave_probe().
  void with_loop(const Code& code);
  // Inside with_loop(): not zero once a callback has left the probe.
  Word is_leaving();

  Diagnostic& error(Tag tag, std::string message) const { return error(tag, range, std::move(message)); }
  Diagnostic& error(Tag tag, SourceRange where, std::string message) const;
  Diagnostic& warning(Tag tag, SourceRange where, std::string message) const;
  Address loss_counter(Cause cause, const std::string& detail = {});
  void count_loss(Cause cause, const std::string& detail = {});
  // A value that the runtime provides.
  Word late(artifact::Constant constant);

  [[nodiscard]] Value unknown() const { return {.type = types.unknown()}; }
  [[nodiscard]] Value nothing() const { return {.type = types.void_type()}; }
  [[nodiscard]] Value boolean(Word word) const { return scalar_value(types.boolean(), word); }
  [[nodiscard]] Value unsigned_value(Word word, uint32_t size = 8) const;
  [[nodiscard]] Value signed_value(Word word, uint32_t size = 8) const;
  // With the narrowest type that holds it.
  [[nodiscard]] Value literal(uint64_t bits, bool is_negative = false) const;
  [[nodiscard]] Value literal(std::string text) const;

  Unit& unit;
  types::TypeTable& types;
  const providers::Context* context = nullptr;
  uint32_t program_index = 0;
  SourceRange range;
  SpanPair* pair = nullptr;  // in the body of a span
  OptionalFields* optional_fields = nullptr;
  std::optional<Address> site_slot;  // where the program has no cookie to tell its site
  std::map<uint32_t, MapUse> map_uses;
  uint32_t loop_depth = 0;
  uint32_t field_tests = 0;       // calls of has_field so far
  bool wants_constant = false;    // so a bundle builds a fact in, and checks it on the target
  bool is_field_guarded = false;  // under a test of has_field
  bool is_dead = false;           // in a branch that is known not to run
  bool holds_rcu_lock = false;

 private:
  Word default_result() const;

  std::optional<Address> leaving_;  // 0, or the program's result plus one
  uint32_t leaves_ = 0;
};

}  // namespace sonde::lower
