// Tracepoint formats and records, and traced text on terminals.

#include "fuzz.h"
#include "no_names.h"
#include "output/kernel_format/events.h"
#include "output/print/text.h"

namespace sonde::fuzz {
namespace {

// Every length, index and divisor comes from the record.
constexpr std::string_view kEventFormat = R"(name: event
ID: 1
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;

	field:int n;	offset:2;	size:4;	signed:1;
	field:__data_loc char[] data;	offset:6;	size:4;	signed:0;
	field:long m;	offset:10;	size:8;	signed:1;
	field:u8 bytes[28];	offset:18;	size:28;	signed:0;

print fmt: "%.*s %s %s %*pbl %*ph %pISpc %pU %ld", REC->n, __get_str(data), __get_bitmask(data), __print_array(REC->bytes, REC->m, REC->n), REC->n, REC->bytes, REC->n, REC->bytes, __get_sockaddr(data), REC->bytes, REC->m / REC->n << REC->bytes[REC->m]
)";

class OneFormat : public NoNames {
 public:
  explicit OneFormat(std::string text) : text_(std::move(text)) {}
  std::string event_format(std::string_view /*subsystem*/, std::string_view /*event*/) override {
    return text_;
  }

 private:
  std::string text_;
};

void check_output(std::string_view input) {
  static const artifact::Artifact script{.sites = {{.target = "demo", .symbol = "event"}}};
  static OneFormat fixed{std::string(kEventFormat)};
  static output::trace::Events events(script, fixed);
  output::Buffer text;
  events.put_record(text, 0, "");
  require(!text.view().starts_with("n="), "the format is understood");
  events.put_record(text, 0, input);

  OneFormat fuzzed(std::string(kEventFormat.substr(0, kEventFormat.find('"'))).append(input));
  output::trace::Events(script, fuzzed).put_record(text, 0, input);

  text.clear();
  output::put_escaped(text, input);
  require(!output::has_controls(text.view()), "escaped text has no controls");
  require(output::display_width(output::fit_width(text.view(), 10)) <= 10, "fitted text fits");
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_output)
