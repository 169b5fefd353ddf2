// Numbers, printf formats, config settings and JSON strings.

#include "artifact/config.h"
#include "base/format_spec.h"
#include "base/json.h"
#include "base/number.h"
#include "base/utf8.h"
#include "fuzz.h"

namespace sonde::fuzz {
namespace {

void check_number(std::string_view input) {
  const std::optional<Number> number = parse_number(input);
  if (!number) return;
  const std::string decimal =
      number->is_negative ? std::to_string(static_cast<int64_t>(number->bits)) : std::to_string(number->bits);
  const std::optional<Number> again = parse_number(decimal);
  require(again && again->bits == number->bits, "a number reads back from decimal");
}

void check_format(std::string_view input) {
  const Result<std::vector<FormatPiece>> pieces = parse_format(input);
  if (!pieces) return;
  std::string joined;
  for (const FormatPiece& piece : *pieces) {
    for (const char c : piece.text) joined.append(c == '%' ? 2 : 1, c);
    joined += piece.spelling;
    require(piece.width <= kMaxFormatWidth, "widths are bounded");
  }
  require(joined == input, "the pieces make up the format");
}

void check_json(std::string_view input) {
  std::string json;
  append_json_string(json, input);
  for (std::string_view rest = json; !rest.empty(); rest.remove_prefix(decode_utf8(rest).size)) {
    require(decode_utf8(rest).value >= ' ', "JSON is UTF-8 without controls");
  }
}

void check_values(std::string_view input) {
  check_number(input);
  check_format(input);
  check_json(input);
  artifact::Config config;
  const std::string_view name = take_part(input, '=');
  const Result<> set = artifact::set_config(config, name, input);
  require(set || !set.error().help.empty(), "a refused setting has help");
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_values)
