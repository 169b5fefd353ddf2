#pragma once

#include <event-parse.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "output/data/names.h"
#include "output/kernel_format/evaluator.h"
#include "output/print/buffer.h"

namespace sonde::output::trace {

// A tracepoint's format file, parsed by libtraceevent. The library's own printer is not used: it
// computes without signs or widths, and its conversions differ from the kernel's.
class Event {
 public:
  // Null if the text describes no event.
  static std::unique_ptr<Event> parse(std::string_view text, const std::string& subsystem, Names& names);

  // False if `print fmt` calls on code of the kernel: records are then shown field by field.
  [[nodiscard]] bool is_understood() const { return (event_->flags & TEP_EVENT_FL_FAILED) == 0; }
  void put_record(Buffer& out, std::string_view record) const;
  void put_symbolic(Buffer& out, const std::string& field, uint64_t value) const;

 private:
  void put_fields(Buffer& out, std::string_view record) const;
  void put_syscall(Buffer& out, std::string_view record) const;
  void put_open_arguments(Buffer& out, const Evaluator& evaluator, const tep_format_field& flags) const;
  [[nodiscard]] const tep_print_arg* table_of(const tep_format_field& field) const;

  struct Free {
    void operator()(tep_handle* handle) const { tep_free(handle); }
  };
  std::unique_ptr<tep_handle, Free> handle_;
  tep_event* event_ = nullptr;
  Names* names_ = nullptr;
};

}  // namespace sonde::output::trace
