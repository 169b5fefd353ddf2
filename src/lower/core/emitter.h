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

// How a bundle treats the facts of the machine that its code asks for, such as the offset of a field.
struct FactPolicy {
  bool is_built_in = false;     // this machine's value is a constant, and the target only has to agree
  bool may_be_missing = false;  // a target that lacks the field can still run the bundle
};

// A builder that knows which program it builds, and which part of the script it is at.
class Emitter : public mir::Builder {
 public:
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

  [[nodiscard]] artifact::Program& program() const { return unit.artifact.programs[program_index_]; }
  [[nodiscard]] uint32_t program_index() const { return program_index_; }
  [[nodiscard]] const artifact::Site& first_site() const { return unit.artifact.sites[program().sites[0]]; }
  [[nodiscard]] const artifact::Config& config() const { return unit.settings.config; }
  [[nodiscard]] bool is_portable() const { return unit.settings.options.portable; }
  // Runs alone, and the runtime catches up with it before anything else runs.
  [[nodiscard]] bool runs_once() const;
  [[nodiscard]] const artifact::HookTraits& hook() const { return traits(context->hook); }
  [[nodiscard]] bool has_hook(artifact::Hook hook) const { return context->hook == hook; }
  [[nodiscard]] bool is_in_uprobe() const;
  [[nodiscard]] bool may_have_interrupts_off() const;

  // As the builder's. A uprobe that uses it stays at its very site, since it may then read any register.
  Word context_pointer();
  // For code that allows for a move: see lower/context/moves.h.
  Word context_where_attached() { return Builder::context_pointer(); }
  // As the builder's, but guarded where the helper holds a lock.
  Word helper(uint32_t id, const std::vector<Word>& arguments = {});

  // Null outside the body of a span.
  [[nodiscard]] SpanPair* span() const { return span_; }
  // As span(), but a uretprobe at waypoints has an entry program too.
  [[nodiscard]] SpanPair* pair() const { return pair_; }
  void set_pair(SpanPair& pair, bool is_span) {
    pair_ = &pair;
    span_ = is_span ? &pair : nullptr;
  }
  // Where the program keeps its site's index, if it has no cookie to tell it.
  [[nodiscard]] std::optional<Address> site_slot() const { return site_slot_; }
  Address make_site_slot() { return site_slot_.emplace(lasting_slot("site", 8)); }
  MapUse& use_of(const MapInfo& map) { return map_uses_[map.index]; }

  [[nodiscard]] FactPolicy facts() const { return facts_; }
  void set_facts(FactPolicy policy) { facts_ = policy; }
  [[nodiscard]] ScopedValue<FactPolicy> with_facts(FactPolicy policy) { return {facts_, policy}; }
  [[nodiscard]] ScopedValue<bool> with_facts_built_in() { return {facts_.is_built_in, true}; }

  // Leaves the program, from inside any loops too.
  void leave_probe(std::optional<Word> result = std::nullopt);
  // Runs a loop whose body may call leave_probe().
  void with_loop(const Code& code);
  // Inside with_loop(): not zero once a callback has left the probe.
  Word is_leaving();
  // How many with_loop() are around the code being built.
  [[nodiscard]] uint32_t loop_depth() const { return loop_depth_; }
  // As each_row(). The kernel holds the RCU lock meanwhile, so `body` must not sleep.
  void walk_rows(uint32_t map_index, const std::function<void(Word key, Word value)>& body);
  [[nodiscard]] bool holds_rcu_lock() const { return holds_rcu_lock_; }

  Diagnostic& error(Tag tag, std::string message) const { return error(tag, range, std::move(message)); }
  Diagnostic& error(Tag tag, SourceRange where, std::string message) const;
  Diagnostic& warning(Tag tag, SourceRange where, std::string message) const;
  Address loss_counter(Cause cause, const std::string& detail = {});
  void count_loss(Cause cause, const std::string& detail = {});
  // The code depends on the frames of an unwound stack, which a copy of a stack does not have.
  void note_stack_comparison() const;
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
  SourceRange range;  // of the code being built, for errors and losses

 private:
  Word default_result() const;

  uint32_t program_index_ = 0;
  SpanPair* pair_ = nullptr;
  SpanPair* span_ = nullptr;
  std::optional<Address> site_slot_;
  std::map<uint32_t, MapUse> map_uses_;
  FactPolicy facts_;
  uint32_t loop_depth_ = 0;
  bool holds_rcu_lock_ = false;
  std::optional<Address> leaving_;  // 0, or the program's result plus one
  uint32_t leaves_ = 0;
};

}  // namespace sonde::lower
