#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/format_spec.h"
#include "output/print/conversion.h"
#include "output/print/shell_command.h"
#include "output/print/value_printer.h"

namespace sonde::output {

// The text of the records that the script's actions send.
class EventPrinter {
 public:
  explicit EventPrinter(ValuePrinter& values);

  // Without the newline that follows print() and join().
  void text(Buffer& out, uint32_t action, std::string_view arguments, Style style);

  // The command of a system(), with what was traced marked as data.
  std::vector<ShellPiece> shell_pieces(uint32_t action, std::string_view arguments);

 private:
  // Writes one piece's conversion. It takes the arguments from `next` on, and advances that.
  void convert_next(Buffer& out, const FormatPiece& piece, const Value& arguments, size_t& next, Style style);
  void format(Buffer& out, const std::vector<FormatPiece>& pieces, const Value& arguments, Style style);
  void convert(Buffer& out, const FormatPiece& piece, const Padding& padding, const Value& value,
               Style style);
  void put_text(Buffer& out, const Padding& padding, const Value& value, Style style);
  void join(Buffer& out, std::string_view separator, std::string_view strings, Style style);
  const std::vector<FormatPiece>& pieces_of(uint32_t action);

  ValuePrinter* values_;
  std::vector<std::vector<FormatPiece>> formats_;  // by action, each parsed at its first record
};

}  // namespace sonde::output
