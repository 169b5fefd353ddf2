// Attach points, searches of -l and the arguments of USDT notes, on the fake machine.

#include "fuzz.h"
#include "providers/list.h"
#include "providers/provider.h"
#include "providers/user/usdt_arguments.h"
#include "support/fake_host.h"
#include "types/catalog.h"

namespace sonde::fuzz {
namespace {

void check_attach_point(std::string_view input) {
  static host::FakeHost host;
  static types::TypeTable table;
  static types::Catalog catalog(table, host);
  const Options options{.parameters = {"main", "12"}, .verbose = true};
  const providers::Needs needs{.all_fields = true, .numbered = true, .retval = true};
  Diagnostics diagnostics;
  const auto groups = providers::bind({{.text = std::string(input), .needs = needs}}, options, {}, host,
                                      catalog, diagnostics);
  require(!groups.at(0).empty() || diagnostics.error_count() > 0, "what matches nothing is an error");
  std::ignore = providers::list(input, options, {}, host);
  providers::parse_usdt_arguments(input, *host.binary("/bin/app").value(), 0x1000, table.integer(8, true));
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_attach_point)
