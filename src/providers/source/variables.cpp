#include "providers/source/variables.h"

#include <dwarf.h>

#include <algorithm>

#include "arch/arch.h"
#include "base/suggest.h"
#include "host/sites/inlined.h"
#include "host/sites/moves/moves.h"
#include "host/sites/user_functions.h"
#include "providers/registers.h"
#include "providers/source/pieces.h"

namespace sonde::providers {
namespace {

using types::Kind;

// Compilers mark it, or else give the body's first statement the second row.
uint64_t end_of_prologue(const std::vector<host::SourceRow>& rows, uint64_t entry) {
  auto row = std::ranges::find_if(rows, &host::SourceRow::ends_prologue);
  if (row == rows.end())
    row = std::ranges::find_if(rows, [&](const host::SourceRow& each) { return each.address > entry; });
  return row == rows.end() ? entry + 1 : row->address;
}

bool depends_on_prologue(const Pieces& pieces) {
  const auto is_set_up = [](const Formula::Step& step) {
    return step.op == Formula::Op::kRegister && step.operand != arch::kInstructionPointer &&
           std::ranges::count(arch::kCallArguments, step.operand) == 0;
  };
  return std::ranges::any_of(
      pieces, [&](const Piece& piece) { return std::ranges::any_of(piece.formula.steps, is_set_up); });
}

bool is_constant(Dwarf_Die variable) { return host::has_attribute(variable, DW_AT_const_value); }

// Go names a variable that has moved to the heap after its address.
bool is_by_address(Dwarf_Die variable) { return host::text_attribute(variable, DW_AT_name).starts_with('&'); }

std::function<std::optional<host::CallFrames::Base>()> frame_finder(const host::Binary& binary, Dwarf* dwarf,
                                                                    uint64_t address) {
  return [&binary, dwarf, address]() -> std::optional<host::CallFrames::Base> {
    if (!binary.file) return std::nullopt;
    return host::CallFrames(binary.file).base_at(address, dwarf);
  };
}

}  // namespace

std::optional<Variables> Variables::at(const std::string& file, const sites::SourcePlace& place,
                                       const Environment& env) {
  Variables self(file, place, env);
  self.index_ = env.host.code_index(file);
  self.binary_ = env.host.binary(file).value_or(nullptr);
  const std::optional<Dwarf_Die> function =
      self.index_ != nullptr ? self.index_->function_at(place.address) : std::nullopt;
  if (!function || self.binary_ == nullptr) return std::nullopt;
  self.scope_ = *function;
  if (place.scope != nullptr &&
      dwarf_die_addr_die(self.index_->dwarf(), place.scope, &self.scope_) == nullptr)
    return std::nullopt;

  const uint64_t entry = host::entry_address(*function).value_or(0);
  const host::Binary::Symbol* const symbol = self.binary_->function_at(place.address);
  self.symbol_ = symbol != nullptr ? symbol->name : "";
  const bool starts_symbol =
      symbol != nullptr && symbol->address == place.address && !symbol->name.contains(".cold");
  self.point_ = {.address = place.address,
                 .function = *function,
                 .is_function_entry = place.address == entry || starts_symbol,
                 .frame = frame_finder(*self.binary_, self.index_->dwarf(), place.address)};
  self.point_.wants_first_value = place.is_in_copy ? place.line == 0 : self.point_.is_function_entry;
  // A kprobe's instruction pointer is not that of its site.
  if (place.debug_file.empty()) self.set_probe_address(place.address);
  self.is_in_prologue_ = self.point_.is_function_entry;
  self.line_ = static_cast<int>(place.line);
  if (self.point_.is_function_entry) return self;

  const host::CompileUnit unit = *self.index_->unit_at(place.address);
  for (const auto& [begin, end] : host::ranges_of(*function)) {
    if (place.address < begin || place.address >= end) continue;
    constexpr uint64_t kLongestLine = 4096;  // in bytes of code; nor is a prologue longer
    if (begin == entry && place.address < entry + kLongestLine)
      self.is_in_prologue_ =
          place.address <
          end_of_prologue(host::source_rows(unit, begin, std::min(end, begin + kLongestLine)), entry);
    if (place.line != 0) continue;
    // At an offset, some of the line may have run.
    const uint64_t first = place.address - std::min(place.address - begin, kLongestLine);
    for (const host::SourceRow& row : host::source_rows(unit, first, place.address + 1)) {
      if (row.line != 0) self.line_ = row.line + (row.address < place.address ? 1 : 0);
    }
  }
  return self;
}

std::optional<Variables> Variables::elsewhere(sites::SourcePlace place) const {
  place.debug_file = place_.debug_file;
  std::optional<Variables> other = at(file_, place, *env_);
  if (other && other->point_.function.addr == point_.function.addr) other->function_entry_ = function_entry_;
  return other;
}

// An instance of an inline function may list its variables in any order, or not at all.
std::vector<Variables::Variable> Variables::variables_in(Dwarf_Die scope, int tag) {
  const auto list = [&](Dwarf_Die parent) {
    std::vector<Dwarf_Die> entries;
    for (Dwarf_Die child : host::children_of(parent)) {
      if (dwarf_tag(&child) == tag && dwarf_hasattr(&child, DW_AT_declaration) == 0) entries.push_back(child);
      if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && tag == DW_TAG_formal_parameter)
        std::ranges::copy(host::children_of(child), std::back_inserter(entries));
    }
    return entries;
  };
  std::vector<Dwarf_Die> entries = list(scope);
  // Go leaves out of the abstract function what has no name, and keeps the order in the concrete one.
  const bool is_in_order = host::language_of(scope) == DW_LANG_Go && dwarf_tag(&scope) == DW_TAG_subprogram;
  if (const Dwarf_Die origin = host::origin_of(scope); origin.addr != scope.addr && !is_in_order) {
    std::vector<Dwarf_Die> declared = list(origin);
    const size_t count = declared.size();
    for (const Dwarf_Die& instance : entries) {
      const void* const wanted = host::origin_of(instance).addr;
      const auto own = std::ranges::find(declared.begin(), declared.begin() + static_cast<ptrdiff_t>(count),
                                         wanted, &Dwarf_Die::addr);
      if (own != declared.begin() + static_cast<ptrdiff_t>(count)) {
        *own = instance;
      } else if (tag != DW_TAG_formal_parameter) {
        declared.push_back(instance);
      }
    }
    entries = std::move(declared);
  }
  std::vector<Variable> variables;
  for (const Dwarf_Die& entry : entries) {
    std::string name(host::text_attribute(entry, DW_AT_name).substr(is_by_address(entry) ? 1 : 0));
    if (name.empty() && tag == DW_TAG_formal_parameter) name = fmt::format("arg{}", variables.size());
    Dwarf_Attribute attribute;
    Dwarf_Die copy = entry;
    bool is_result = false;
    dwarf_formflag(dwarf_attr_integrate(&copy, DW_AT_variable_parameter, &attribute), &is_result);
    // Some versions of Go list a result twice.
    if (is_result && std::ranges::count(variables, name, &Variable::name) != 0) continue;
    if (!name.empty())
      variables.push_back({std::move(name), entry, is_result && host::language_of(scope) == DW_LANG_Go});
  }
  return variables;
}

std::vector<Variables::Variable> Variables::parameters() const {
  std::vector<Variable> all = variables_in(scope_, DW_TAG_formal_parameter);
  std::erase_if(all, [](const Variable& each) { return each.is_result; });
  return all;
}

// Outermost first, without those that an inner one hides.
std::vector<Variables::Variable> Variables::visible_locals() const {
  std::vector<Variable> all = variables_in(scope_, DW_TAG_formal_parameter);
  std::erase_if(all, [](const Variable& each) { return !each.is_result || each.name.starts_with('~'); });
  std::vector<Dwarf_Die> scopes{scope_};
  for (size_t i = 0; i < scopes.size(); ++i) {
    for (Variable& variable : variables_in(scopes[i], DW_TAG_variable)) {
      if (variable.name.starts_with('.')) continue;
      const auto hidden = std::ranges::find(all, variable.name, &Variable::name);
      if (hidden == all.end()) {
        all.push_back(std::move(variable));
      } else if (is_declared(variable)) {
        *hidden = std::move(variable);
      }
    }
    for (Dwarf_Die child : host::children_of(scopes[i])) {
      const bool is_around =
          dwarf_tag(&child) == DW_TAG_lexical_block && dwarf_haspc(&child, place_.address) == 1;
      if (is_around) scopes.push_back(child);
    }
  }
  return all;
}

types::Type Variables::type_of(const Variable& variable) const {
  const types::Type type = env_->catalog.type_of(file_, variable.entry);
  return is_by_address(variable.entry) && type->is(Kind::kPointer) ? types::defined(type->element) : type;
}

Argument Variables::finished(Argument argument, const Variable& variable) const {
  argument.name = variable.name;
  if (argument.type->is(Kind::kPointer) && place_.debug_file.empty())
    argument.type = env_->catalog.table().in_user_space(argument.type);
  return argument;
}

// A variable with one location has it before its declaration has run, but no value in it.
bool Variables::is_declared(const Variable& variable) const {
  Dwarf_Die entry = variable.entry;
  int declared = 0;
  if (dwarf_tag(&entry) != DW_TAG_variable || dwarf_decl_line(&entry, &declared) != 0 || declared < line_)
    return true;
  const Pieces pieces = locate_variable(entry, 1, point_);
  const bool is_static =
      !pieces.empty() && !pieces[0].formula.steps.empty() &&
      pieces[0].formula.steps[0] == Formula::in_register(arch::kInstructionPointer).steps[0];
  return is_static || (!has_one_location(entry) && !is_constant(entry) && !pieces.empty() &&
                       pieces[0].kind != Piece::Kind::kMissing);
}

Argument Variables::read(const Variable& variable) const {
  const types::Type type = type_of(variable);
  // A 32-bit binary numbers its registers otherwise.
  if (binary_->is_32_bit)
    return unavailable(type, "in a 32-bit program, only arguments can be read, at a function's entry");
  if (!is_declared(variable)) return unavailable(type, "its declaration has not run yet");
  Pieces pieces =
      locate_variable(variable.entry, is_by_address(variable.entry) ? sizeof(uint64_t) : type->size, point_);
  if (is_in_prologue_ && has_one_location(variable.entry) && depends_on_prologue(pieces))
    return unavailable(type, "the function has not put it in its place yet");
  if (binary_->is_go && !is_by_address(variable.entry)) pieces = with_padding(pieces, type);
  if (is_by_address(variable.entry) && !pieces.empty() && pieces[0].kind != Piece::Kind::kMissing) {
    const Formula& stated = pieces[0].formula;
    pieces = {
        {Piece::Kind::kMemory, type->size,
         pieces[0].kind == Piece::Kind::kValue ? stated : stated.then(Formula::Op::kLoad, sizeof(uint64_t))}};
  }
  Argument argument = argument_in(pieces, type, space(), env_->catalog.table(), kOptimisedOut);
  if (!is_unavailable(argument) || !type->is_scalar() || !place_.debug_file.empty() || binary_->is_go)
    return argument;

  // Compilers often say that a value is what a register held at the entry, which a probe there can keep.
  CodePoint knowing = point_;
  knowing.knows_entry = true;
  Argument kept = argument_in(locate_variable(variable.entry, type->size, knowing), type, space(),
                              env_->catalog.table(), "");
  const std::optional<Formula> frame =
      is_unavailable(kept) || !function_entry() ? std::nullopt : frame_address(point_);
  if (!frame) return argument;
  kept.place.frame = *frame;
  return kept;
}

std::optional<artifact::Site> Variables::function_entry() const {
  KnownEntry& known = *function_entry_;
  return known ? *known : known.emplace(find_function_entry());
}

std::optional<artifact::Site> Variables::find_function_entry() const {
  const sites::NamedBinary file{file_, binary_};
  const host::Copy function{.entry = point_.function,
                            .address = host::entry_address(point_.function).value_or(0)};
  const Outcome<Match> match = sites::address_match(file, function.address, *env_);
  if (!match || match->site.symbol.empty() || match->site.symbol_offset != 0 ||
      sites::begins_with_loop(file, function) ||
      sites::is_corrupted_by_probe(*binary_, function.address, env_->host))
    return std::nullopt;
  artifact::Site site = match->site;
  site.name = fmt::format("uprobe:{}:{}", file_, site.symbol);
  site.may_move = sites::allows_moves(*binary_);
  return site;
}

std::vector<Argument> Variables::arguments(const Needs& needs) const {
  const std::vector<Variable> all = parameters();
  const std::vector<Argument> conventional = by_convention(all);
  const bool is_entry = point_.is_function_entry && !place_.is_in_copy;
  std::vector<Argument> arguments;
  for (const Variable& each : all) {
    Argument argument = read(each);
    const auto consider = [&](const Argument& other) {
      if (is_whole(other) || is_unavailable(argument)) argument = other;
    };
    // A list of locations is exact, unless it is Go's. One location may be meant for after the prologue.
    const bool is_exact =
        is_whole(argument) && !has_one_location(each.entry) && host::language_of(scope_) != DW_LANG_Go;
    if (arguments.size() < conventional.size() && !is_exact) consider(conventional[arguments.size()]);
    if (is_entry && !is_whole(argument) && !binary_->is_32_bit && needs_field(needs, each.name) &&
        host::has_attribute(each.entry, DW_AT_location))
      consider(as_spilled(each));
    arguments.push_back(finished(std::move(argument), each));
    arguments.back().is_left_out = each.name.starts_with('~') || each.name.starts_with('.');  // Go's own
    if (needs.fields.contains(each.name)) say_where_it_lives(arguments.back());
  }
  // On a line of an inlined function, the parameters of the function around it can still be named.
  const auto outer =
      place_.is_in_copy && place_.line != 0 ? elsewhere({.address = place_.address}) : std::nullopt;
  for (Argument& argument : outer ? outer->arguments({}) : std::vector<Argument>()) {
    argument.is_left_out = true;
    if (needs.fields.contains(argument.name) &&
        std::ranges::count(arguments, argument.name, &Argument::name) == 0)
      arguments.push_back(std::move(argument));
  }
  return arguments;
}

std::vector<Argument> Variables::locals(const Needs& needs) const {
  std::vector<Argument> found;
  for (const Variable& each : visible_locals()) {
    if (!needs.all_locals && !needs.locals.contains(each.name)) continue;
    found.push_back(finished(read(each), each));
    found.back().is_left_out = !is_declared(each) || host::has_attribute(each.entry, DW_AT_artificial);
    if (needs.locals.contains(each.name)) say_where_it_lives(found.back());
  }
  for (Argument& argument :
       needs.locals.empty() ? std::vector<Argument>() : arguments({.fields = needs.locals})) {
    argument.is_left_out = true;
    if (needs.locals.contains(argument.name) &&
        std::ranges::count(found, argument.name, &Argument::name) == 0)
      found.push_back(std::move(argument));
  }
  for (const std::string& name : needs.locals) {
    if (std::ranges::count(found, name, &Argument::name) != 0) continue;
    std::vector<std::string> names;
    for (const Variable& each : visible_locals()) names.push_back(each.name);
    const std::string near = did_you_mean(name, names);
    Argument absent = unavailable(env_->catalog.table().unknown(), "no variable of that name is in scope");
    absent.name = name;
    absent.is_left_out = true;
    say_where_it_lives(absent);
    if (!near.empty()) absent.why_unavailable += "; " + near;
    found.push_back(std::move(absent));
  }
  return found;
}

}  // namespace sonde::providers
