// Checks the script on standard input against the fake machine, and prints its diagnostics.
//
// usage: diagnose [--unsafe] [--json] [--no-btf] [--no-kprobes] [--probe-filter=REGEX] [PARAMETER]...

#include <unistd.h>

#include <span>

#include "ast/parse.h"
#include "base/file.h"
#include "base/report.h"
#include "sema/sema.h"
#include "support/fake_host.h"

namespace sonde {
namespace {

Result<> check(const Options& options, host::Host& host, Sources& sources, Diagnostics& diagnostics) {
  const uint32_t file = TRY(ast::add_script(sources, "stdin", TRY(read_all(STDIN_FILENO)), diagnostics));
  const ast::Program program = TRY(ast::parse(sources, file, ".", diagnostics));
  TRY(sema::analyse(program, options, sources, host, diagnostics));
  return {};
}

int diagnose(std::span<char*> words) {
  constexpr std::string_view kFilter = "--probe-filter=";
  host::FakeHost host;
  Options options{.read_environment = false};
  bool is_json = false;
  for (const std::string_view word : words) {
    if (word == "--unsafe") {
      options.unsafe = true;
    } else if (word == "--json") {
      is_json = true;

    } else if (word == "--no-btf") {
      host.missing_features.insert(host::Feature::kBtf);
    } else if (word == "--no-kprobes") {
      host.missing_features.insert(host::Feature::kKprobes);
    } else if (word.starts_with(kFilter)) {
      options.probe_filter = word.substr(kFilter.size());
    } else {
      options.parameters.emplace_back(word);
    }
  }

  Sources sources;
  Diagnostics diagnostics;
  const Result<> checked = check(options, host, sources, diagnostics);
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    const Report report = resolve(diagnostic, sources);
    fmt::print("{}", is_json ? render_json(report) : render_text(report, false));
  }
  if (!checked && !checked.error().message.empty()) fmt::print("ERROR: {}\n", checked.error().message);
  return checked ? 0 : 1;
}

}  // namespace
}  // namespace sonde

int main(int argc, char** argv) { return sonde::diagnose({argv + 1, argv + argc}); }
