#pragma once

#include <event-parse.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "output/kernel_format/integer.h"
#include "output/print/buffer.h"

namespace sonde::output::trace {

struct Name {
  uint64_t value;
  std::string_view text;
};

// As the kernel's __print_flags.
void put_flags(Buffer& out, uint64_t flags, std::span<const Name> names, std::string_view separator);
// As the kernel's %*pb.
void put_bitmap(Buffer& out, std::string_view bytes, size_t bit_count);
// Two digits for each byte.
void put_hex_bytes(Buffer& out, std::string_view bytes, size_t count, std::string_view separator);

// Computes the arguments of a `print fmt` for one record, by the rules of C. Nothing is read outside
// the record, whatever its lengths and offsets say. A null expression is zero, or empty.
class Evaluator {
 public:
  Evaluator(tep_event& event, std::string_view record) : event_(&event), record_(record) {}

  [[nodiscard]] Integer number(const tep_print_arg* node) const;
  [[nodiscard]] Integer number(const tep_format_field& field) const;
  // What an expression that is an array, or the address of a field, points to.
  [[nodiscard]] std::string_view memory(const tep_print_arg* node) const;
  // An expression under %s.
  void put_text(Buffer& out, const tep_print_arg* node) const;
  void put_field(Buffer& out, const tep_format_field& field) const;

 private:
  [[nodiscard]] const tep_format_field* field_of(const tep_print_arg* node) const;
  [[nodiscard]] std::string_view memory(const tep_format_field& field) const;
  [[nodiscard]] const tep_print_arg* chosen(const tep_print_arg* node) const;
  [[nodiscard]] Integer element(const tep_print_arg* array, const tep_print_arg* index) const;
  [[nodiscard]] Integer operation(const tep_print_arg_op& op) const;
  void put_array(Buffer& out, const tep_print_arg_int_array& array) const;

  tep_event* event_;
  std::string_view record_;
};

}  // namespace sonde::output::trace
