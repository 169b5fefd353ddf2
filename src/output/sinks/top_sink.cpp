#include "output/sinks/top_sink.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "base/text.h"
#include "output/print/clock.h"
#include "output/print/map_printer.h"
#include "output/print/text.h"
#include "output/print/text_table.h"

namespace sonde::output {

namespace {

constexpr size_t kMessageLines = 5;
constexpr std::string_view kHome = "\033[H";
constexpr std::string_view kEraseLine = "\033[K";
constexpr std::string_view kEraseBelow = "\033[J";

std::vector<std::string> split_lines(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

}  // namespace

TopSink::TopSink(const Options& options, const artifact::Artifact& artifact, Names& names, Writer& out,
                 Writer& err)
    : TextSink(options, artifact, names, out, err), screen_(&out), title_(options.title) {
  divert(messages_, err.is_terminal() ? messages_ : err);
}

ScreenSize TopSink::screen_size() const {
  winsize size{};
  if (ioctl(screen_->fd(), TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) return {};
  return {.lines = size.ws_row, .columns = size.ws_col};
}

void TopSink::map(const Snapshot& snapshot, uint64_t top, uint64_t divisor) {
  if (&out() == screen_) {
    TextSink::map(snapshot, top, divisor);
  } else {
    arriving_.insert_or_assign(snapshot.map().name, Shown{snapshot, top, std::max<uint64_t>(divisor, 1)});
  }
}

void TopSink::end_interval() {
  shown_ = std::exchange(arriving_, {});
  Buffer time;
  put_time(time, "%H:%M:%S", wall_time());
  time_ = time.str();
  draw();
}

void TopSink::visit_kept_values(const ValueVisitor& visit) const {
  for (const auto* const maps : {&arriving_, &shown_}) {
    for (const auto& [name, shown] : *maps) shown.snapshot.visit_values(visit);
  }
}

// The last screen stays, and what is left at exit follows it as plain text.
void TopSink::begin_exit_maps() {
  if (&out() == screen_) return;
  release();
  if (drawn_for_) {
    draw();
    screen_->write("\n\n");
  } else {
    screen_->write(messages_.take());
  }
}

TopSink::Lines TopSink::lines_of(const Shown& shown, ScreenSize room) {
  const size_t room_for_rows = std::max<size_t>(room.lines, 3) - 2;
  Rows rows(shown.snapshot, values(),
            shown.top == 0 ? room_for_rows : std::min<size_t>(shown.top, room_for_rows));
  rows.reverse();
  const artifact::Map& map = rows.map();
  Writer text;
  const bool is_chart =
      !is_table(map) && !map.columns.empty() && rows.aggregate(0, map.columns[0]).figures(1).empty();
  if (is_chart) {
    print_map_text(text, rows, values(), shown.divisor, Style::kTerminal, Durations::kReadable);
  } else {
    text.write(map.name);
    if (rows.size() < rows.full_size())
      text.write(fmt::format(" ({} of {} rows)", rows.size(), rows.full_size()));
    text.write("\n");
    TextTable table(rows, values(), shown.divisor, Style::kTerminal, Durations::kReadable);
    table.fit(room.columns);
    table.put(text.buffer());
  }
  Lines lines = split_lines(text.take());
  lines.resize(std::min(lines.size(), room.lines));
  return lines;
}

// The maps share the screen evenly, and the small ones leave their share to the others.
TopSink::Lines TopSink::map_lines(ScreenSize room) {
  std::vector<std::pair<size_t, const Shown*>> by_need;
  for (const auto& [name, shown] : shown_) {
    if (!shown.snapshot.empty()) by_need.emplace_back(lines_of(shown, room).size(), &shown);
  }
  std::ranges::sort(by_need, {}, [](const auto& entry) { return entry.first; });
  std::map<std::string, Lines> blocks;
  for (size_t i = 0; i < by_need.size(); ++i) {
    const Shown& shown = *by_need[i].second;
    const size_t share = room.lines / (by_need.size() - i);
    if (share < 2) continue;
    Lines& block = blocks[shown.snapshot.map().name] = lines_of(shown, {share - 1, room.columns});
    block.insert(block.begin(), "");
    room.lines -= block.size();
  }
  values().frames().forget();
  Lines lines;
  for (const auto& [name, block] : blocks) lines.insert(lines.end(), block.begin(), block.end());
  return lines;
}

void TopSink::keep_last_messages() {
  const std::string_view text = messages_.buffer().view();
  size_t start = text.size();
  for (size_t line = 0; line <= kMessageLines && start != std::string_view::npos; ++line) {
    start = start == 0 ? std::string_view::npos : text.rfind('\n', start - 1);
  }
  if (start != std::string_view::npos) messages_.buffer().drop_front(start + 1);
}

void TopSink::draw() {
  const ScreenSize size = screen_size();
  keep_last_messages();
  Lines messages = split_lines(messages_.buffer().view());
  if (messages.size() + 1 > size.lines / 2) messages.clear();
  if (!messages.empty()) messages.insert(messages.begin(), "");

  Lines lines = map_lines({size.lines - 1 - messages.size(), size.columns});
  Buffer heading;
  put_escaped(heading, time_ + "  " + title_);
  lines.insert(lines.begin(), heading.str());
  lines.insert(lines.end(), messages.begin(), messages.end());

  Buffer& screen = screen_->buffer();
  // The first frame scrolls what was on the screen into its history instead of erasing it.
  if (!drawn_for_) screen.fill('\n', size.lines);
  screen.put(kHome);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) screen.put('\n');
    // Erase before writing: after a line that fills the width, erasing would remove its last character.
    screen.put(i + 1 == lines.size() ? kEraseBelow : kEraseLine);
    screen.put(fit_width(lines[i], size.columns));
  }
  screen_->flush();
  drawn_for_ = size;
}

void TopSink::idle() {
  if (&out() != screen_) {
    keep_last_messages();
    if (drawn_for_ && *drawn_for_ != screen_size()) draw();
  }
  TextSink::idle();
}

Result<> TopSink::finish() {
  begin_exit_maps();
  return TextSink::finish();
}

}  // namespace sonde::output
