#include "output/kernel_format/event.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "output/kernel_format/evaluator.h"
#include "output/kernel_format/kernel_printf.h"
#include "output/kernel_format/rewrite.h"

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

void put_arguments(Buffer& out, const Evaluator& evaluator, const tep_format_field* first) {
  for (const tep_format_field* field = first; field != nullptr; field = field->next) {
    // Copies of user memory, which recent kernels add, are not in the record that a probe gets.
    if ((field->flags & TEP_FIELD_IS_DYNAMIC) != 0) continue;
    const uint64_t value = evaluator.number(*field).bits;
    if (out.view().back() != '(') out.put(", ");
    out.put(field->name);
    out.put(value >= 10 && marks_hex_arguments() ? ": 0x" : ": ");
    out.put_hex(value);
  }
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

// Recent kernels name the flags of openat, and show its mode only where it counts.
void Event::put_open_arguments(Buffer& out, const Evaluator& evaluator, const tep_format_field& flags) const {
  const auto number = [&](const char* name) {
    const tep_format_field* const field = tep_find_field(event_, name);
    return field != nullptr ? evaluator.number(*field).bits : 0;
  };
  const uint64_t bits = number("flags");
  out.put(fmt::format("dfd: {}, filename: {}, flags: ", number("dfd"), number("filename")));
  if (bits != 0 && (bits & O_ACCMODE) == O_RDONLY) out.put("O_RDONLY|");
  evaluator.put_text(out, table_of(flags));
  if ((bits & O_CREAT) != 0 || (bits & O_TMPFILE) == O_TMPFILE)
    out.put(fmt::format(", mode: 0{:03o}", number("mode")));
}

// The kernel prints these by code of its own, not by their `print fmt`.
void Event::put_syscall(Buffer& out, std::string_view record) const {
  const Evaluator evaluator(*event_, record);
  const std::string_view name = event_->name;
  // The first field is the syscall's number.
  const tep_format_field* const first =
      event_->format.fields != nullptr ? event_->format.fields->next : nullptr;
  if (name.starts_with(kExitPrefix)) {
    out.put(fmt::format("sys_{} -> {:#x}", name.substr(kExitPrefix.size()),
                        first != nullptr ? evaluator.number(*first).bits : 0));
    return;
  }
  out.put(fmt::format("sys_{}(", name.substr(kEnterPrefix.size())));
  const tep_format_field* const flags =
      name == "sys_enter_openat" ? tep_find_field(event_, "flags") : nullptr;
  if (flags != nullptr && table_of(*flags) != nullptr) {
    put_open_arguments(out, evaluator, *flags);
  } else {
    put_arguments(out, evaluator, first);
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
