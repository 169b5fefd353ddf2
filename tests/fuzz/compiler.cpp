// Macro expansion, inference, checks and lowering.

#include "analyse.h"
#include "fuzz.h"

namespace sonde::fuzz {
namespace {

void check_compiler(std::string_view input) {
  Diagnostics diagnostics;
  const Result<sema::Lowered> lowered = analyse(input, diagnostics);
  const bool is_explained = diagnostics.error_count() > 0 || (!lowered && !lowered.error().message.empty());
  require(lowered.has_value() != is_explained, "a script is refused if and only if there is an error");
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_compiler)
