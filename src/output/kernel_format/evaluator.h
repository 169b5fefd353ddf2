#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "output/kernel_format/print_fmt.h"
#include "output/print/buffer.h"

namespace sonde::output::trace {

void put_prefixed_hex(Buffer& out, uint64_t value, size_t least_digits = 1);
// As the kernel's __print_flags.
void put_flags(Buffer& out, uint64_t flags, std::span<const Name> names, std::string_view separator);
// As the kernel's %*pb.
void put_bitmap(Buffer& out, std::string_view bytes, size_t bit_count);
// Two digits for each byte.
void put_hex_bytes(Buffer& out, std::string_view bytes, size_t count, std::string_view separator);

// Computes the arguments of a `print fmt` for one record, by the rules of C. Nothing is read outside
// the record, whatever its lengths and offsets say.
class Evaluator {
 public:
  explicit Evaluator(std::string_view record) : record_(record) {}

  [[nodiscard]] Integer number(const Expression& expression) const;
  [[nodiscard]] Integer number(const Field& field) const;
  // What an expression that is an array, or the address of a field, points to.
  [[nodiscard]] std::string_view memory(const Expression& expression) const;
  // An expression under %s.
  void put_text(Buffer& out, const Expression& expression) const;
  void put_field(Buffer& out, const Field& field) const;

 private:
  [[nodiscard]] const Expression& chosen(const Expression& conditional) const;
  [[nodiscard]] const Field* field_of(const Expression& expression) const;
  [[nodiscard]] std::string_view memory(const Field& field) const;
  [[nodiscard]] Integer element(const Expression& array, const Expression& index) const;

  std::string_view record_;
};

}  // namespace sonde::output::trace
