#include "output/sinks/json_sink.h"

#include <fmt/core.h>

#include "output/print/losses.h"
#include "output/print/map_printer.h"
#include "output/print/text.h"

namespace sonde::output {

using artifact::Action;

// With the comma that precedes it.
std::string JsonSink::time_member() const {
  if (!has_timestamps_) return {};
  const uint64_t then = time();
  const uint64_t age = now() - then;
  Buffer member;
  put_time(member, R"(, "time": "%FT%T.%fZ")", interval_time_.value_or(wall_time() - age), Zone::kUtc);
  return member.str();
}

Buffer& JsonSink::begin_record(std::string_view type, std::string_view first_name) {
  Buffer& json = out().buffer();
  json.put(R"({"type": ")");
  json.put(type);
  json.put('"');
  if (has_timestamps_) json.put(time_member());
  json.put(R"(, ")");
  json.put(first_name);
  json.put(R"(": )");
  return json;
}

void JsonSink::text_record(std::string_view type, std::string_view text) {
  if (in_test_) {
    out().write(text);
    return;
  }
  put_json_string(begin_record(type, "data"), text);
  out().write("}\n");
}

void JsonSink::begin_message(std::string_view type, std::string_view message, uint32_t location) {
  const Location& place = location_at(artifact(), location);
  Buffer& json = begin_record(type, "msg");
  put_json_string(json, message);
  json.put(R"(, "filename": )");
  put_json_string(json, place.file);
  json.put(fmt::format(R"(, "line": {}, "col": {})", place.line, place.column));
}

void JsonSink::event(uint32_t action, std::string_view arguments) {
  if (in_test_ || action >= artifact().actions.size()) {
    TextSink::event(action, arguments);
    return;
  }
  const Action& what = artifact().actions[action];
  if (what.kind == Action::Kind::kPrint && !what.arguments.fields.empty()) {
    values().json(begin_record("value", "data"), Value{what.arguments, arguments}.part(0));
    values().frames().forget();
    out().write("}\n");
    return;
  }
  if (what.kind == Action::Kind::kWarnf && !shows_warnings()) return;

  text_.clear();
  events().text(text_, action, arguments, Style::kPlain);
  if (what.kind == Action::Kind::kErrorf || what.kind == Action::Kind::kWarnf) {
    begin_message(what.kind == Action::Kind::kErrorf ? "errorf" : "warnf", text_.view(), what.location);
    out().write("}\n");
  } else if (what.kind == Action::Kind::kTime || what.kind == Action::Kind::kJoin) {
    text_record(what.kind == Action::Kind::kTime ? "time" : "join", text_.view());
  } else {
    text_record("printf", text_.view());
  }
}

void JsonSink::attached_probes(uint64_t count) {
  begin_record("attached_probes", "count");
  out().write(fmt::format("{0}, \"data\": {{\"probes\": {0}}}}}\n", count));
}

void JsonSink::map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) {
  if (in_test_) {
    TextSink::map(snapshot, top, divisor);
    return;
  }
  print_map_json(out(), Rows(snapshot, values(), top), values(), std::max<uint64_t>(divisor, 1),
                 time_member());
  values().frames().forget();
}

void JsonSink::warning(std::string_view message, uint32_t location, uint64_t count) {
  if (!shows_warnings() || count == 1) return;
  begin_message("runtime_error", message, location);
  out().write(count == 0 ? "}\n" : fmt::format(", \"count\": {}}}\n", count));
}

void JsonSink::losses_so_far(std::span<const Loss> losses) {
  Buffer& json = begin_record("losses_so_far", "data");
  json.put('[');
  for (const Loss& loss : losses) {
    if (&loss != losses.data()) json.put(", ");
    put_loss_json(json, loss);
  }
  out().write("]}\n");
  TextSink::losses_so_far(losses);
}

void JsonSink::losses(std::span<const Loss> losses) {
  for (const Loss& loss : losses) {
    if (loss.count == 0) continue;
    // Readers add up "lost_events" to learn how many records are missing, so it has only that cause.
    const bool are_records = loss.cause == cause_name(artifact::LossCounter::Cause::kRingFull);
    Buffer& json = begin_record(are_records ? "lost_events" : "loss", "count");
    json.put_unsigned(loss.count);
    json.put(R"(, "data": )");
    put_loss_json(json, loss);
    out().write("}\n");
  }
  TextSink::losses(losses);
}

void JsonSink::begin_test(std::string_view /*name*/) {
  in_test_ = true;
  divert(test_output(), test_output());
}

void JsonSink::end_test(const TestResult& result) {
  in_test_ = false;
  release();
  Buffer& json = begin_record("test_result", "data");
  json.put('{');
  put_json_string(json, result.name);
  json.put(fmt::format(R"(: {{"duration": {}, "passed": {}, "output": )", result.nanoseconds, result.passed));
  put_json_string(json, test_output().take());
  out().write("}}}\n");
}

void JsonSink::bench_results(std::span<const BenchResult> results) {
  for (const BenchResult& result : results) {
    Buffer& json = begin_record("benchmark_result", "data");
    json.put('{');
    put_json_string(json, result.name);
    json.put(fmt::format(R"(: {{"average": {}, "iters": {})", result.nanoseconds, result.iterations));
    out().write("}}}\n");
  }
}

}  // namespace sonde::output
