#include "output/sinks/text_sink.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "output/print/clock.h"
#include "output/print/losses.h"
#include "output/print/map_printer.h"
#include "output/print/text.h"

namespace sonde::output {

namespace {

using artifact::Action;

Style style_for(const Writer& writer) { return writer.is_terminal() ? Style::kTerminal : Style::kPlain; }

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

TextSink::TextSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out,
                   Writer& err)
    : values_(artifact, names),
      events_(values_),
      real_out_(&out),
      real_err_(&err),
      out_(&out),
      err_(&err),
      style_(style_for(out)),
      shows_warnings_(options.warnings),
      stamped_period_(options.timestamps ? options.every_ns : 0) {}

void TextSink::divert(Writer& out, Writer& err) {
  out_ = &out;
  err_ = &err;
}

void TextSink::event(uint32_t action, std::string_view arguments) {
  if (action >= artifact().actions.size()) return;
  const Action& what = artifact().actions[action];
  if (what.kind == Action::Kind::kErrorf || what.kind == Action::Kind::kWarnf) {
    message(what, action, arguments);
    return;
  }
  events_.text(out_->buffer(), action, arguments, style_);
  if (what.kind == Action::Kind::kPrint || what.kind == Action::Kind::kJoin) out_->buffer().put('\n');
  out_->end_record();
}

void TextSink::message(const Action& action, uint32_t index, std::string_view arguments) {
  const bool is_error = action.kind == Action::Kind::kErrorf;
  if (!is_error && !shows_warnings_) return;
  out_->idle();  // so that both streams keep their order in one file
  Buffer& text = err_->buffer();
  const auto put_heading = [&](const Location& place) {
    if (!place.file.empty())
      text.put(fmt::format("{}:{}:{}-{}: ", place.file, place.line, place.column, place.end_column));
    text.put(is_error ? "ERROR: " : "WARNING: ");
  };
  put_heading(location_at(artifact(), action.location));
  events_.text(text, index, arguments, style_for(*real_err_));
  if (!text.view().ends_with('\n')) text.put('\n');
  for (const uint32_t location : action.expansions) {
    const Location& call = location_at(artifact(), location);
    put_heading(call);
    text.put("expanded from\n" + render_excerpt(call));
  }
  err_->flush();
}

std::string TextSink::formatted(uint32_t action, std::string_view arguments) {
  Buffer text;
  if (action < artifact().actions.size()) events_.text(text, action, arguments, Style::kPlain);
  return text.str();
}

Result<std::string> TextSink::shell_command(uint32_t action, std::string_view arguments) {
  return output::shell_command(events_.shell_pieces(action, arguments));
}

void TextSink::cat_output(std::string_view bytes) {
  if (style_ == Style::kTerminal) {
    put_escaped(out_->buffer(), bytes, "\n\t");
  } else {
    out_->buffer().put(bytes);
  }
  out_->end_record();
}

void TextSink::system_output(std::string_view bytes) { out_->write(bytes); }

void TextSink::attached_probes(uint64_t count) {
  err_->write(fmt::format("Attached {}\n", counted(count, "probe")));
  err_->flush();
}

void TextSink::begin_exit_maps() {
  out_->write("\n\n");
  begin_interval();  // the last one, which is cut short
}

void TextSink::begin_interval() {
  if (stamped_period_ == 0) return;
  const bool has_fraction = stamped_period_ % kSecond != 0;
  put_time(out_->buffer(), has_fraction ? "%F %T.%f\n" : "%F %T\n", wall_time());
  out_->end_record();
}

void TextSink::map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) {
  print_map_text(*out_, Rows(snapshot, values_, top), values_, std::max<uint64_t>(divisor, 1), style_);
  values_.frames().forget();
  interval_has_rows_ = interval_has_rows_ || !snapshot.empty();
}

void TextSink::end_interval() {
  if (std::exchange(interval_has_rows_, false)) out_->write("\n");
}

void TextSink::report(const Report& report) {
  out_->idle();
  err_->write(render_text(report, real_err_->fd() >= 0 && wants_colour(real_err_->fd())));
  err_->flush();
}

void TextSink::warning(std::string_view message, uint32_t location, uint64_t count) {
  if (!shows_warnings_ || count == 1) return;  // it was shown when it happened
  Report warning{.severity = Severity::kWarning,
                 .location = location_at(artifact(), location),
                 .message = std::string(message)};
  if (count > 0) warning.message += fmt::format(" ({} times)", count);
  report(warning);
}

void TextSink::losses_so_far(std::span<const Loss> losses) {
  std::map<std::string_view, uint64_t> totals;
  for (const Loss& loss : losses) totals[loss.cause] += loss.count;
  std::vector<std::string> parts;
  for (const auto& [cause, count] : totals) parts.push_back(fmt::format("{} {}", count, cause));
  report({.severity = Severity::kWarning,
          .message = "the results are incomplete so far: " + comma_separated(parts)});
}

void TextSink::losses(std::span<const Loss> losses) {
  for (const Loss& loss : losses) {
    if (loss.count > 0) report(describe(loss, artifact()));
  }
}

void TextSink::put_tag(std::string_view tag, bool is_good) {
  if (out_->fd() >= 0 && wants_colour(out_->fd())) {
    out_->buffer().put(fmt::format("\033[{}m[{}]\033[0m ", is_good ? 32 : 31, tag));
  } else {
    out_->buffer().put(fmt::format("[{}] ", tag));
  }
}

void TextSink::begin_test(std::string_view name) {
  put_tag(" RUN      ", true);
  out_->write(fmt::format("{}\n", name));
  out_->idle();
  divert(test_output_, *err_);
}

void TextSink::end_test(const TestResult& result) {
  release();
  const std::string printed = test_output_.take();
  if (!result.passed) out_->write(printed);
  put_tag(result.passed ? "       OK " : "  FAILED  ", result.passed);
  out_->write(fmt::format("{} ({} μs)\n", result.name, result.nanoseconds / 1000));
}

void TextSink::test_results(std::span<const TestResult> results) {
  const size_t passed = std::ranges::count(results, true, &TestResult::passed);
  put_tag("==========", true);
  out_->write(counted(results.size(), "test") + " ran.\n");
  put_tag("  PASSED  ", true);
  out_->write(counted(passed, "test") + ".\n");
  if (passed == results.size()) return;
  put_tag("  FAILED  ", false);
  out_->write(counted(results.size() - passed, "test") + ", listed below:\n");
  for (const TestResult& result : results) {
    if (result.passed) continue;
    put_tag("  FAILED  ", false);
    out_->write(result.name + '\n');
  }
}

void TextSink::bench_results(std::span<const BenchResult> results) {
  out_->write(fmt::format("{:<40} {:<14} Iterations\n{:-<66}\n", "Benchmark", "Time(ns)", ""));
  for (const BenchResult& result : results) {
    out_->write(fmt::format("{:<40} {:<14} {}\n", result.name, result.nanoseconds, result.iterations));
  }
}

void TextSink::idle() {
  real_out_->idle();
  real_err_->idle();
}

Result<> TextSink::finish() {
  real_out_->flush();
  real_err_->flush();
  return real_out_->status();
}

}  // namespace sonde::output
