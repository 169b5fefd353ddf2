#include "output/kernel_format/kernel_printf.h"

#include <algorithm>
#include <utility>

#include "output/data/value.h"
#include "output/kernel_format/pointers.h"
#include "output/print/conversion.h"
#include "output/print/text.h"

namespace sonde::output::trace {

namespace {

using Conversion = FormatPiece::Conversion;

Conversion integer_conversion(char letter) {
  switch (letter) {
    case 'u':
      return Conversion::kUnsigned;
    case 'o':
      return Conversion::kOctal;
    case 'x':
      return Conversion::kHex;
    case 'X':
      return Conversion::kUpperHex;
    default:
      return Conversion::kSigned;
  }
}

class Printer {
 public:
  Printer(Buffer& out, std::string_view format, const tep_print_arg* arguments, const Evaluator& evaluator,
          Names& names)
      : out_(out), rest_(format), next_(arguments), evaluator_(evaluator), names_(names) {}

  void print() {
    while (!rest_.empty()) {
      const char c = take();
      if (c == '\\') {
        put_escape(take());
      } else if (c == '%' && !accept('%')) {
        put_conversion();
      } else {
        out_.put(c);
      }
    }
  }

 private:
  char take() {
    const char c = read_as<char>(rest_);
    rest_ = slice(rest_, 1);
    return c;
  }
  bool accept(char c) { return rest_.starts_with(c) && take() == c; }
  std::string_view take_run(std::string_view characters) {
    const std::string_view run = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(run.size());
    return run;
  }
  const tep_print_arg* argument() { return next_ == nullptr ? nullptr : std::exchange(next_, next_->next); }

  int64_t count() {
    if (accept('*')) return static_cast<int32_t>(evaluator_.number(argument()).bits);
    int64_t value = 0;
    for (const char digit : take_run("0123456789").substr(0, 9)) value = (value * 10) + (digit - '0');
    return value;
  }

  void put_escape(char c) {
    if (c == 'n') c = '\n';
    if (c == 't') c = '\t';
    out_.put(c);
  }

  Padding read_padding() {
    const std::string_view flags = take_run("-+ #0");
    Padding padding{.left = flags.contains('-'),
                    .zero = flags.contains('0'),
                    .plus = flags.contains('+'),
                    .space = flags.contains(' '),
                    .alternate = flags.contains('#')};
    padding.set_width(count());
    if (accept('.')) padding.set_precision(count());
    return padding;
  }

  void put_integer(char letter, std::string_view length, Padding padding) {
    const Conversion conversion = integer_conversion(letter);
    unsigned width = length.empty() ? 32 : 64;
    if (length.starts_with('h')) width = length.size() == 1 ? 16 : 8;
    const uint64_t bits =
        extend_bits(evaluator_.number(argument()).bits, width, conversion == Conversion::kSigned);
    // Unlike C, the kernel writes zero as 0x0 under %#x, and as 0 under a precision of zero.
    if (padding.precision == 0) padding.precision = 1;
    if (bits == 0 && padding.alternate && (letter == 'x' || letter == 'X')) {
      const size_t digits = padding.zero && !padding.left ? std::max(padding.width, 3U) - 2 : 1;
      out_.put('0');
      out_.put(letter);
      out_.fill('0', std::max<int64_t>(static_cast<int64_t>(digits), padding.precision));
      return;
    }
    put_converted(out_, bits, conversion, padding);
  }

  void put_conversion() {
    Padding padding = read_padding();
    const std::string_view length = take_run("hlLzZt");
    const char letter = take();
    const size_t start = out_.size();
    if (letter == 's') {
      evaluator_.put_text(out_, argument());
      if (padding.precision >= 0) out_.truncate(std::min(out_.size(), start + padding.precision));
    } else if (letter == 'c') {
      out_.put(static_cast<char>(evaluator_.number(argument()).bits));
    } else if (letter == 'p') {
      const std::string_view form =
          take_run("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
      const tep_print_arg* const value = argument();
      const Pointer pointer{form, evaluator_.number(value).bits, evaluator_.memory(value), padding.width};
      put_pointer(out_, pointer, names_);
      if (form.starts_with('h') || form.starts_with('b')) padding.width = 0;  // it was their length
    } else {
      put_integer(letter, length, padding);
    }
    pad(out_, start, padding.width, padding.left);
  }

  Buffer& out_;
  std::string_view rest_;
  const tep_print_arg* next_;
  const Evaluator& evaluator_;
  Names& names_;
};

}  // namespace

void kernel_printf(Buffer& out, std::string_view format, const tep_print_arg* arguments,
                   const Evaluator& evaluator, Names& names) {
  Printer(out, format, arguments, evaluator, names).print();
}

}  // namespace sonde::output::trace
