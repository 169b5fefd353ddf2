#include "lower/maps/maps.h"
#include "lower/maps/whole_maps.h"
#include "lower/values/arithmetic.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"
#include "sema/evaluator.h"

namespace sonde::sema {
namespace {

constexpr uint64_t kMostTurns = uint64_t{1} << 23;  // the kernel's limit for one loop

void count_cut_loop(Emitter& e) {
  e.count_loss(lower::Cause::kWarning, fmt::format("the loop was stopped after {} turns", kMostTurns));
}

}  // namespace

Value Evaluator::evaluate(const ast::Block& block, Use use) {
  // A block's value may lie in its variables, which then last as long as the statement around it.
  std::optional<mir::Builder::Scope> slots;
  if (use == Use::kDiscarded || block.value == nullptr) slots.emplace(e());
  const BlockScope names(*this);
  const ModeScope required(*this, &Mode::fallible, nullptr);
  const auto execute = [&](const ast::Node& statement) {
    const mir::Builder::Scope temporaries(e());
    e().set_location(e().unit.location(statement.range));
    visit(statement, Use::kDiscarded);
  };
  for (const ast::NodeRef statement : block.statements) execute(*statement);
  if (block.value == nullptr) return e().nothing();
  if (use == Use::kValue) return visit(*block.value);
  execute(*block.value);
  return e().nothing();
}

Value Evaluator::evaluate(const ast::If& branch, Use use) {
  if (branch.then != nullptr && branch.condition->as<ast::Comptime>() != nullptr)
    return compile_time_if(branch, use);
  const uint32_t tests_before = field_tests_;
  const Value tested = value_of(*branch.condition);
  Word test;
  {
    const ScopedValue at(e().range, branch.condition->range);
    test = lower::truth(e(), tested);
  }
  const ModeScope guarded(*this, &Mode::is_field_guarded,
                          mode_.is_field_guarded || field_tests_ != tests_before);
  if (branch.otherwise == nullptr) use = Use::kDiscarded;
  const auto yes = [&] { return branch.then != nullptr ? visit(*branch.then, use) : tested; };
  const auto no = [&] { return branch.otherwise != nullptr ? visit(*branch.otherwise, use) : e().nothing(); };
  if (use == Use::kValue) return conditional(&branch, test, yes, no);
  if (test.is_constant()) {
    test.is(0) ? unreachable(yes) : static_cast<void>(yes());
    test.is(0) ? static_cast<void>(no()) : unreachable(no);
  } else {
    e().when(test, yes, branch.otherwise != nullptr ? mir::Builder::Code(no) : nullptr);
  }
  return e().nothing();
}

Value Evaluator::conditional(const void* node, Word test, const std::function<Value()>& yes,
                             const std::function<Value()>& no) {
  lower::Inferred& result = script_.type_of(here(node));
  const Type type = result.type != nullptr ? result.type : e().types.unknown();
  const Address slot = lower::make_slot(e(), "choice", type);
  uint32_t sides_without_value = 0;
  bool has_failed = false;
  // Gives the value if it is a constant, which needs no slot.
  const auto run = [&](const std::function<Value()>& side) -> std::optional<Value> {
    const mir::Builder::Scope scope(e());
    const Value raw = side();
    if (raw.is(Kind::kVoid)) {
      ++sides_without_value;
      lower::store_zero(e(), slot, type);
      return std::nullopt;
    }
    Value value = lower::rvalue(e(), raw);
    if (value.is_unknown()) return std::nullopt;
    if (!script_.inference.widen(result, value.type, e().range)) {
      has_failed = true;
      e().error("branch-mismatch"_tag, fmt::format("one branch gives {} and the other {}",
                                                   describe(result.type), describe(value.type)))
          .help("both must have the same kind of type; to choose by type, use `if comptime`");
      return std::nullopt;
    }
    if (!is_own(value)) script_.inference.note_traced(result);
    lower::store_value(e(), slot, result.type, value);
    return value.is_constant() || value.is(Form::kText) ? std::optional(std::move(value)) : std::nullopt;
  };
  std::optional<Value> known;
  if (test.is_constant()) {
    unreachable([&] { run(test.is(0) ? yes : no); });
    known = run(test.is(0) ? no : yes);
  } else {
    e().when(test, [&] { run(yes); }, [&] { run(no); });
  }
  if (sides_without_value == 2) return e().nothing();
  if (has_failed || result.type == nullptr) return e().unknown();
  if (!known) return with_own_text(lower::load_value(e(), slot, result.type), !result.may_be_traced);
  known->type = result.type;
  known->is_literal = false;
  return *known;
}

Value Evaluator::compile_time_if(const ast::If& branch, Use use) {
  const uint64_t reads_before = script_.inference.reads;
  const Value tested = value_of(*branch.condition);
  if (tested.is_unknown()) return tested;
  bool is_taken = !lower::truth(e(), tested).is(0);
  if (script_.inference.reads != reads_before) {
    const auto decided = script_.decisions.find(here(&branch));
    if (decided == script_.decisions.end()) {
      script_.is_undecided = true;
      if (!script_.may_decide) return e().unknown();
      script_.decisions[here(&branch)] = is_taken;
      script_.inference.note_change();
    } else if (decided->second != is_taken) {
      e().error("comptime-cycle"_tag, branch.condition->range,
                "this condition depends on a type that its own choice changes")
          .help("declare the type, as in `let $x: int64`");
      is_taken = decided->second;
    }
  }
  const ast::NodeRef chosen = is_taken ? branch.then : branch.otherwise;
  return chosen != nullptr ? visit(*chosen, use) : e().nothing();
}

void Evaluator::run_loop(const mir::Builder::Code& code) {
  if (e().loop_depth() >= kDeepestLoop) {
    give_up("loops-too-deep"_tag, fmt::format("loops can be nested {} deep", kDeepestLoop),
            "the kernel limits it: use unroll for an inner loop with a fixed count");
    return;
  }
  e().with_loop(code);
}

void Evaluator::run_loop_body(const ast::For& loop, const Value& element) {
  const BlockScope names(*this);
  Variable& variable = declare(loop.variable, &loop);
  script_.inference.widen(*variable.inferred, element.type, loop.variable.range);
  allocate(variable, loop.variable.text);
  write(variable, loop.variable.text, element);
  visit(*loop.body, Use::kDiscarded);
}

void Evaluator::range_loop(const ast::For& loop) {
  std::vector<Value> bounds = operands({loop.over, loop.stop});
  Type type = e().types.unknown();
  for (size_t i = 0; i < 2; ++i) {
    if (bounds[i].type->is_integer()) continue;
    if (!bounds[i].is_unknown()) {
      e().error("bad-range"_tag, (i == 0 ? loop.over : loop.stop)->range,
                fmt::format("a range needs integers, not {}", describe(bounds[i].type)));
    }
    bounds[i] = e().literal(0);
  }
  type = lower::join(e().types, bounds[0].type, bounds[1].type);
  const Word count = e().select(lower::less_than(e(), bounds[0], bounds[1]),
                                e().subtract(bounds[1].word, bounds[0].word), 0);
  e().when(e().less(kMostTurns, count), [&] { count_cut_loop(e()); });
  const Address start = e().word_slot("start", bounds[0].word);
  const ScopedValue<std::optional<Address>> stopped(loop_stopped_, std::nullopt);
  run_loop([&] {
    e().loop(e().at_most(count, kMostTurns), [&](Word index) {
      const Word first = bounds[0].is_constant() ? bounds[0].word : e().load(start);
      run_loop_body(loop, lower::scalar_value(type, e().add(first, index)));
    });
  });
}

void Evaluator::map_loop(const ast::For& loop) {
  const std::optional<Value> given = map_argument(*loop.over, false);
  if (!given || !given->parts.empty()) {
    e().error("bad-range"_tag, loop.over->range, "for goes over a whole map or a range")
        .help("write `for ($entry : @map)` or `for ($i : 0..10)`");
    return;
  }
  if (given->is_unknown()) return;
  lower::MapInfo& map = *given->map;
  if (!map.has_key.value_or(true)) {
    e().error("map-key-mismatch"_tag, loop.over->range, fmt::format("{} has no keys to go over", map.name))
        .help("read it as a plain value");
    return;
  }
  const Address flag = e().word_slot("stopped", 0);
  const ScopedValue<std::optional<Address>> stopped(loop_stopped_, flag);
  const auto holds_traced_text = [](const lower::Inferred& part) {
    return part.may_be_traced && (part.type == nullptr || !part.type->is_scalar());
  };
  const bool is_own_text = !holds_traced_text(map.key) && !holds_traced_text(map.value);
  run_loop([&] {
    lower::for_each_entry(
        e(), map, flag, [&](const Value& entry) { run_loop_body(loop, with_own_text(entry, is_own_text)); });
  });
}

Value Evaluator::evaluate(const ast::For& loop, Use /*use*/) {
  loop.stop != nullptr ? range_loop(loop) : map_loop(loop);
  return e().nothing();
}

Value Evaluator::evaluate(const ast::While& loop, Use /*use*/) {
  const ScopedValue<std::optional<Address>> stopped(loop_stopped_, std::nullopt);
  run_loop([&] {
    e().loop(kMostTurns, [&](Word index) {
      e().leave_if(e().equal(condition(*loop.condition), 0), 1);
      e().when(e().equal(index, kMostTurns - 1), [&] { count_cut_loop(e()); });
      visit(*loop.body, Use::kDiscarded);
    });
  });
  return e().nothing();
}

Value Evaluator::evaluate(const ast::Unroll& unroll, Use /*use*/) {
  const Value count = constant(*unroll.count);
  if (count.is_unknown()) return e().nothing();
  if (!count.is_constant() || count.word.value() - 1 >= kMostUnrolls) {
    e().error("bad-unroll"_tag, unroll.count->range,
              fmt::format("unroll needs a constant from 1 to {}", kMostUnrolls))
        .help("for any other count, write `for ($i : 0..COUNT) { ... }`");
    return e().nothing();
  }
  for (uint64_t turn = 0; turn < count.word.value() && !script_.has_given_up; ++turn)
    visit(*unroll.body, Use::kDiscarded);
  return e().nothing();
}

Value Evaluator::evaluate(const ast::Jump& jump, Use /*use*/) {
  const bool is_return = jump.kind == ast::Jump::Kind::kReturn;
  if (!is_return && e().loop_depth() == 0) {
    e().error("jump-outside-loop"_tag, "break and continue belong in a for or while loop")
        .help("to leave the probe, write return");
    return e().nothing();
  }
  const std::optional<Word> result =
      jump.value != nullptr ? std::optional(condition(*jump.value)) : std::nullopt;
  if (loop_stopped_ && jump.kind == ast::Jump::Kind::kBreak) e().store(*loop_stopped_, 1);
  is_return ? e().leave_probe(result) : e().leave(jump.kind == ast::Jump::Kind::kBreak ? 1 : 0);
  return e().nothing();
}

}  // namespace sonde::sema
