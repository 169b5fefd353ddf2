#include "runtime/console.h"

#include <unistd.h>

#include "base/report.h"
#include "base/scoped_value.h"

namespace sonde::runtime {
namespace {

std::string render(Severity severity, std::string_view tag, const Location& location, const Error& cause) {
  return render_text(
      {.severity = severity, .tag = tag, .location = location, .message = cause.message, .help = cause.help},
      wants_colour(STDERR_FILENO));
}

Location place(const artifact::Artifact& artifact, uint32_t location) {
  return location < artifact.locations.size() ? artifact.locations[location] : Location{};
}

}  // namespace

std::unexpected<Error> Console::error(Tag tag, uint32_t location, const Error& cause) {
  if (!cause.message.empty()) write(render(Severity::kError, tag.name, place(artifact_, location), cause));
  return diagnosed();
}

void Console::warning(Tag tag, uint32_t location, const Error& cause) {
  if (options_.warnings) caveat(tag, location, cause);
}

void Console::caveat(Tag tag, uint32_t location, const Error& cause) {
  write(render(Severity::kWarning, tag.name, place(artifact_, location), cause));
}

void Console::verbose(std::string_view line) {
  if (options_.verbose) write(std::string(line) + '\n');
}

void Console::write(std::string_view text) {
  postponed_ += text;
  write_postponed();
}

void Console::postpone_during(const std::function<void()>& work) {
  const ScopedValue postponing(is_postponing_, true);
  work();
}

void Console::write_postponed() {
  if (is_postponing_ || postponed_.empty()) return;
  out_.idle();
  err_.write(std::exchange(postponed_, {}));
  err_.flush();
}

}  // namespace sonde::runtime
