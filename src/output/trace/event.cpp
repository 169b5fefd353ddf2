#include "output/trace/event.h"

#include <sys/utsname.h>

#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "output/trace/evaluator.h"
#include "output/trace/kernel_printf.h"
#include "output/trace/rewrite.h"

namespace sonde::output::trace {

namespace {

constexpr std::string_view kEnterPrefix = "sys_enter_";
constexpr std::string_view kExitPrefix = "sys_exit_";

// No format file shows this: trace_pipe marks the arguments of syscalls with 0x since Linux 6.18.
bool marks_hex_arguments() {
  static const bool marks = [] {
    utsname system{};
    uname(&system);
    return strverscmp(system.release, "6.18") >= 0;
  }();
  return marks;
}

// What an expression reads.
struct Uses {
  bool has_table = false;
  bool has_other_field = false;
  bool has_field = false;
};

std::vector<const tep_print_arg*> operands_of(const tep_print_arg& node) {
  switch (node.type) {
    case TEP_PRINT_FLAGS:
      return {node.flags.field};
    case TEP_PRINT_SYMBOL:
      return {node.symbol.field};
    case TEP_PRINT_TYPE:
      return {node.typecast.item};
    case TEP_PRINT_OP:
      return {node.op.left, node.op.right};
    default:
      return {};
  }
}

void collect_uses(const tep_print_arg* node, std::string_view field, Uses& uses) {
  if (node == nullptr) return;
  if (node->type == TEP_PRINT_FLAGS || node->type == TEP_PRINT_SYMBOL) uses.has_table = true;
  if (node->type == TEP_PRINT_FIELD)
    (node->field.name == field ? uses.has_field : uses.has_other_field) = true;
  for (const tep_print_arg* const operand : operands_of(*node)) collect_uses(operand, field, uses);
}

// The widest expression that names `field` and needs no other: `flags ? __print_flags(...) : "none"`.
const tep_print_arg* find_table(const tep_print_arg* node, std::string_view field) {
  Uses uses;
  collect_uses(node, field, uses);
  if (!uses.has_table || !uses.has_field) return nullptr;
  const bool is_pair_of_branches = node->type == TEP_PRINT_OP && node->op.op == std::string_view(":");
  if (!uses.has_other_field && !is_pair_of_branches) return node;
  for (const tep_print_arg* const operand : operands_of(*node)) {
    if (const tep_print_arg* const table = find_table(operand, field)) return table;
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<Event> Event::parse(std::string_view text, const std::string& subsystem, Names& names) {
  auto event = std::make_unique<Event>();
  event->names_ = &names;
  event->handle_.reset(tep_alloc());
  if (text.empty() || !event->handle_) return nullptr;
  tep_set_loglevel(TEP_LOG_NONE);
  tep_set_long_size(event->handle_.get(), sizeof(uint64_t));
  const std::string plain = rewrite_format(text, names);
  tep_parse_format(event->handle_.get(), &event->event_, plain.data(), plain.size(), subsystem.c_str());
  return event->event_ != nullptr ? std::move(event) : nullptr;
}

const tep_print_arg* Event::table_of(const tep_format_field& field) const {
  if (!is_understood()) return nullptr;
  for (const tep_print_arg* argument = event_->print_fmt.args; argument != nullptr;
       argument = argument->next) {
    if (const tep_print_arg* const table = find_table(argument, field.name)) return table;
  }
  return nullptr;
}

void Event::put_symbolic(Buffer& out, const std::string& field, uint64_t value) const {
  const tep_format_field* const found = tep_find_field(event_, field.c_str());
  const size_t start = out.size();
  if (const tep_print_arg* const table = found != nullptr ? table_of(*found) : nullptr) {
    // A record that has only this field.
    std::string record(found->offset, '\0');
    record.append(reinterpret_cast<const char*>(&value), sizeof(value));
    Evaluator(*event_, record).put_text(out, table);
  }
  if (out.size() == start)
    out.put_integer(value, found != nullptr && (found->flags & TEP_FIELD_IS_SIGNED) != 0);
}

void Event::put_fields(Buffer& out, std::string_view record) const {
  const Evaluator evaluator(*event_, record);
  for (const tep_format_field* field = event_->format.fields; field != nullptr; field = field->next) {
    if (field != event_->format.fields) out.put(' ');
    out.put(field->name);
    out.put('=');
    evaluator.put_field(out, *field);
  }
}

// The kernel prints these by code of its own, not by their `print fmt`.
void Event::put_syscall(Buffer& out, std::string_view record) const {
  const Evaluator evaluator(*event_, record);
  const std::string_view name = event_->name;
  const bool is_exit = name.starts_with(kExitPrefix);
  out.put("sys_");
  out.put(name.substr(is_exit ? kExitPrefix.size() : kEnterPrefix.size()));
  out.put(is_exit ? " -> 0x" : "(");
  bool is_first = true;
  for (const tep_format_field* field = event_->format.fields; field != nullptr; field = field->next) {
    // Copies of user memory, which newer kernels add, are not in the record that a probe gets.
    if (field == event_->format.fields || (field->flags & TEP_FIELD_IS_DYNAMIC) != 0) continue;
    const uint64_t value = evaluator.number(*field).bits;
    if (is_exit) {
      out.put_hex(value);
      return;
    }
    if (!std::exchange(is_first, false)) out.put(", ");
    out.put(field->name);
    out.put(": ");
    if (const tep_print_arg* const table = table_of(*field)) {
      evaluator.put_text(out, table);
      continue;
    }
    if (value >= 10 && marks_hex_arguments()) out.put("0x");
    out.put_hex(value);
  }
  out.put(')');
}

void Event::put_record(Buffer& out, std::string_view record) const {
  const std::string_view name = event_->name;
  if (event_->system == std::string_view("syscalls") &&
      (name.starts_with(kEnterPrefix) || name.starts_with(kExitPrefix))) {
    put_syscall(out, record);
  } else if (is_understood() && event_->print_fmt.format != nullptr) {
    kernel_printf(out, event_->print_fmt.format, event_->print_fmt.args, Evaluator(*event_, record), *names_);
  } else {
    put_fields(out, record);
  }
}

}  // namespace sonde::output::trace
