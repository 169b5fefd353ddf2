#include "lower/core/emitter.h"

#include <linux/bpf.h>
#include <algorithm>
#include <cctype>
#include <cerrno>

#include "artifact/abi.h"
#include "artifact/hazards.h"

namespace sonde::lower {
namespace {

using artifact::Hook;

constexpr size_t kLongestSymbol = 96;

std::string symbol_for(const std::string& name, size_t index) {
  std::string symbol = name.substr(0, kLongestSymbol);
  std::ranges::replace_if(symbol, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return fmt::format("{}_{}", symbol, index + 1);
}

}  // namespace

Emitter::Emitter(Unit& unit, std::string name) : Builder(std::move(name)), unit(unit), types(unit.types) {}

Emitter::Emitter(Unit& unit, const providers::Context& context, const std::vector<artifact::Site>& sites,
                 const std::string& name, SourceRange range)
    : Builder(symbol_for(sites.size() == 1 ? sites[0].name : name, unit.artifact.programs.size())),
      unit(unit),
      types(unit.types),
      context(&context),
      range(range),
      program_index_(static_cast<uint32_t>(unit.artifact.programs.size())) {
  artifact::Program program{.symbol = routine().functions[0].name,
                            .name = name,
                            .location = unit.location(range),
                            .hook = context.hook,
                            .reads_call = context.reads_call};
  for (const artifact::Site& site : sites) {
    program.sites.push_back(static_cast<uint32_t>(unit.artifact.sites.size()));
    unit.artifact.sites.push_back(site);
  }
  if (std::ranges::any_of(sites, &artifact::Site::may_move)) program.movable.emplace();
  set_location(program.location);
  unit.artifact.programs.push_back(std::move(program));
}

void Emitter::finish_program() {
  leave(default_result());
  routine().hook = context->hook;
  routine().sleepable = program().sleepable;
  routine().no_frame_counter = unit.loss_counters({Cause::kNoFrame}, program().name, {}, {});
  routine().state = unit.state(0);
  if (program().sleepable) routine().sleepers = unit.sleepers();
  unit.add_program(*this);
}

bool Emitter::runs_once() const { return hook().runs_once; }

bool Emitter::may_have_interrupts_off() const {
  return std::ranges::any_of(program().sites, [&](uint32_t site) {
    return artifact::may_have_interrupts_off(context->hook, unit.artifact.sites[site]);
  });
}

Word Emitter::context_pointer() {
  if (context != nullptr) program().movable.reset();
  return Builder::context_pointer();
}

Word Emitter::helper(uint32_t id, const std::vector<Word>& arguments) {
  using mir::NestingGuard;
  const artifact::HelperTraits* const row = unit.guards_nesting() ? artifact::helper_traits(id) : nullptr;
  if (row == nullptr || !row->takes_lock) return Builder::helper(id, arguments);
  const Scope scope(*this);
  const Address key =
      word_slot("thread", bit_and(pure_helper(BPF_FUNC_get_current_pid_tgid), NestingGuard::kSlots - 1));
  const Word nesting = Builder::helper(BPF_FUNC_map_lookup_elem, {map(unit.nesting_map()), pointer_to(key)});
  const auto guarded = [&] {
    atomic(mir::Op::kAtomicAdd, at(nesting), NestingGuard::kLockWeight);
    const Word result = Builder::helper(id, arguments);
    atomic(mir::Op::kAtomicAdd, at(nesting), 0 - NestingGuard::kLockWeight);
    return result;
  };
  return choose(nesting, guarded, [] { return Word(-EBUSY); });
}

bool Emitter::is_in_uprobe() const { return hook().is(artifact::Mechanism::kUprobe); }

Word Emitter::default_result() const { return hook().result; }

void Emitter::leave_probe(std::optional<Word> result) {
  const Word word = result && has_hook(Hook::kTest) ? not_equal(*result, 0) : default_result();
  if (callback_depth() == 0 || !leaving_) {
    leave(word);
    return;
  }
  ++leaves_;
  store(*leaving_, add(word, 1));
  leave(1);
}

// Most loops never leave the probe, so the code that clears the flag is added afterwards, and only if needed.
void Emitter::with_loop(const Code& code) {
  if (!leaving_) leaving_ = lasting_slot("leaving", 8);
  const Position before = position();
  const uint32_t start = new_block("loop");
  const uint32_t leaves_before = leaves_;
  const ScopedValue deeper(loop_depth_, loop_depth_ + 1);
  move_to(start);
  code();
  const Position after = position();
  move_to(before);
  if (leaves_ > 0) store(*leaving_, 0);
  jump(start);
  move_to(after);
  if (leaves_ == leaves_before) return;
  const Word flag = load(*leaving_);
  when(flag, [&] {
    if (callback_depth() > 0) {
      leave(1);
    } else {
      leave(has_hook(Hook::kTest) ? subtract(flag, 1) : default_result());
    }
  });
}

void Emitter::walk_rows(uint32_t map_index, const std::function<void(Word key, Word value)>& body) {
  const ScopedValue locked(holds_rcu_lock_, true);
  each_row(map_index, body);
}

Word Emitter::is_leaving() { return leaving_ && leaves_ > 0 ? load(*leaving_) : Word(0); }

Diagnostic& Emitter::error(Tag tag, SourceRange where, std::string message) const {
  return unit.reporter.report(Severity::kError, tag, where, std::move(message));
}

Diagnostic& Emitter::warning(Tag tag, SourceRange where, std::string message) const {
  return unit.reporter.report(Severity::kWarning, tag, where, std::move(message));
}

Address Emitter::loss_counter(Cause cause, const std::string& detail) {
  return unit.loss_counters({cause}, program().name, detail, range);
}

void Emitter::count_loss(Cause cause, const std::string& detail) {
  atomic(mir::Op::kAtomicAdd, loss_counter(cause, detail), 1);
}

void Emitter::note_stack_comparison() const {
  unit.inference.learn(unit.inference.compares_unwound_stacks);
  if (!runs_once()) unit.inference.learn(unit.inference.compares_unwound_stacks_live);
}

Word Emitter::late(artifact::Constant constant) {
  constant.location = unit.location(range);
  return load(unit.constant(std::move(constant)));
}

Value Emitter::unsigned_value(Word word, uint32_t size) const {
  return scalar_value(types.integer(size, false), word);
}

Value Emitter::signed_value(Word word, uint32_t size) const {
  return scalar_value(types.integer(size, true), word);
}

Value Emitter::literal(uint64_t bits, bool is_negative) const {
  const uint64_t magnitude = is_negative ? ~bits : bits;
  Value number = unsigned_value(bits);
  number.is_literal = true;
  if (magnitude >> 63 != 0) return number;
  uint32_t size = 1;
  while (magnitude >> (size * 8 - 1) != 0) size *= 2;
  number.type = is_negative ? types.integer(size, true) : types.flexible_integer(size);
  return number;
}

Value Emitter::literal(std::string text) const {
  // Output tells the script's own terminal escapes from traced ones by this list.
  if (std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    unit.text(text.substr(0, text.find('\0')));
  }
  const Type type = types.string(static_cast<uint32_t>(text.size() + 1));
  return {.form = Form::kText, .type = type, .text = std::move(text)};
}

}  // namespace sonde::lower
