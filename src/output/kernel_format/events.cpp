#include "output/kernel_format/events.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "output/kernel_format/kernel_printf.h"

namespace sonde::output::trace {

struct Event {
  std::string syscall;  // empty unless the event is the entry or the exit of one
  bool is_exit = false;
  host::TracepointFormat format;
  PrintFmt print_fmt;
};

namespace {

// No format file shows this: trace_pipe marks the arguments of syscalls with 0x since Linux 6.18.
bool marks_hex_arguments() {
  static const bool marks = [] {
    utsname system{};
    uname(&system);
    return strverscmp(system.release, "6.18") >= 0;
  }();
  return marks;
}

bool any_node(const Expression& expression, const auto& matches) {
  if (matches(expression)) return true;
  for (const Expression& operand : expression.operands) {
    if (any_node(operand, matches)) return true;
  }
  return false;
}

// The widest expression that gives names to `field` and reads no other field, such as
// `flags ? __print_flags(...) : "none"`.
const Expression* find_table(std::span<const Expression> expressions, const Field* field) {
  const auto is_table = [](const Expression& e) {
    return e.kind == Expression::Kind::kFlags || e.kind == Expression::Kind::kSymbolic;
  };
  const auto is_field = [&](const Expression& e) { return e.field == field; };
  const auto is_other_field = [&](const Expression& e) { return e.field != field && e.field != nullptr; };
  for (const Expression& expression : expressions) {
    if (!any_node(expression, is_table) || !any_node(expression, is_field)) continue;
    if (!any_node(expression, is_other_field)) return &expression;
    if (const Expression* const table = find_table(expression.operands, field)) return table;
  }
  return nullptr;
}

const Expression* table_of(const Event& event, std::string_view field_name) {
  const Field* const field = event.format.field(field_name);
  return field != nullptr ? find_table(event.print_fmt.arguments, field) : nullptr;
}

void put_names(Buffer& out, const Event& event, std::string_view field_name, uint64_t value) {
  const Field* const field = event.format.field(field_name);
  const size_t start = out.size();
  if (const Expression* const table = table_of(event, field_name)) {
    // The table is evaluated on a record that has only this field.
    Evaluator(std::string(field->offset, '\0').append(bytes_of(value))).put_text(out, *table);
  }
  if (out.size() == start) out.put_integer(value, field != nullptr && field->is_signed);
}

// The kernel prints these by code of its own, not by their `print fmt`.
void put_syscall(Buffer& out, const Event& event, const Evaluator& evaluator) {
  const auto number = [&](const char* name) {
    const Field* const field = event.format.field(name);
    return field != nullptr ? evaluator.number(*field).bits : 0;
  };
  // The first field is the syscall's number.
  const std::span<const Field> fields = std::span(event.format.fields).subspan(1);
  if (event.is_exit)
    return out.put(fmt::format("sys_{} -> {:#x}", event.syscall, evaluator.number(fields[0]).bits));
  out.put(fmt::format("sys_{}(", event.syscall));
  // Recent kernels name the flags of openat, and show its mode only where it counts.
  if (const Expression* const flag_names = event.syscall == "openat" ? table_of(event, "flags") : nullptr) {
    const uint64_t flags = number("flags");
    out.put(fmt::format("dfd: {}, filename: {}, flags: ", number("dfd"), number("filename")));
    if (flags != 0 && (flags & O_ACCMODE) == O_RDONLY) out.put("O_RDONLY|");
    evaluator.put_text(out, *flag_names);
    const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    return out.put(creates ? fmt::format(", mode: 0{:03o})", number("mode")) : ")");
  }
  for (const Field& field : fields) {
    // Copies of user memory, which recent kernels add, are not in the record that a probe gets.
    if (field.storage != Field::Storage::kInline) continue;
    const uint64_t value = evaluator.number(field).bits;
    if (out.view().back() != '(') out.put(", ");
    out.put(field.name);
    out.put(value >= 10 && marks_hex_arguments() ? ": 0x" : ": ");
    out.put_hex(value);
  }
  out.put(')');
}

}  // namespace

Events::Events(const artifact::Artifact& artifact, Names& names) : artifact_(&artifact), names_(&names) {}

Events::~Events() = default;

const Event* Events::find(const std::string& subsystem, const std::string& name) {
  const auto [entry, is_new] = events_.try_emplace({subsystem, name});
  if (!is_new) return entry->second.get();
  Result<host::TracepointFormat> format =
      host::parse_tracepoint_format(names_->event_format(subsystem, name));
  if (!format) return nullptr;
  Event& event = *(entry->second = std::make_unique<Event>());
  event.format = *std::move(format);
  event.print_fmt = parse_print_fmt(event.format, *names_);
  event.is_exit = name.starts_with("sys_exit_");
  if (subsystem == "syscalls" && event.format.fields.size() > (event.is_exit ? 1 : 0)) {
    event.syscall = slice(name, std::strlen(event.is_exit ? "sys_exit_" : "sys_enter_"));
  }
  return &event;
}

const Event* Events::at_site(uint32_t site) {
  if (site >= artifact_->sites.size()) return nullptr;
  const auto [entry, is_new] = by_site_.try_emplace(site);
  if (is_new) entry->second = find(artifact_->sites[site].target, artifact_->sites[site].symbol);
  return entry->second;
}

void Events::put_record(Buffer& out, uint32_t site, std::string_view record) {
  const Event* const event = at_site(site);
  const Evaluator evaluator(record);
  if (event == nullptr) return out.put("[unknown format]");
  if (!event->syscall.empty()) return put_syscall(out, *event, evaluator);
  if (!event->print_fmt.pieces.empty()) return kernel_printf(out, event->print_fmt, evaluator, *names_);
  for (const Field& field : event->format.fields) {
    if (&field != event->format.fields.data()) out.put(' ');
    out.put(field.name);
    out.put('=');
    evaluator.put_field(out, field);
  }
}

void Events::put_symbolic(Buffer& out, uint32_t site, const std::string& field, uint64_t value) {
  const Event* const event = at_site(site);
  if (event == nullptr) return out.put_integer(value, true);
  put_names(out, *event, field, value);
}

void Events::put_gfp_flags(Buffer& out, uint64_t flags) {
  if (flags == 0) return out.put('0');
  const Event* const event = find("kmem", "kmalloc");
  if (event != nullptr && !event->print_fmt.pieces.empty()) return put_names(out, *event, "gfp_flags", flags);
  // Without the kernel's table, only the flags whose values have never changed get a name.
  static const std::vector<Name> lasting{
      {0xcc0, "GFP_KERNEL"},
      {0xc40, "GFP_NOFS"},
      {0xc00, "GFP_NOIO"},
      {0x1, "GFP_DMA"},
      {0x20, "__GFP_HIGH"},
      {0x40, "__GFP_IO"},
      {0x80, "__GFP_FS"},
      {0x100, "__GFP_ZERO"},
      {0x400, "__GFP_DIRECT_RECLAIM"},
      {0x800, "__GFP_KSWAPD_RECLAIM"},
  };
  put_flags(out, flags, lasting, "|");
}

}  // namespace sonde::output::trace
