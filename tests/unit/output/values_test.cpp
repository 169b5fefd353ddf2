#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "base/fd.h"
#include "output/print/event_printer.h"
#include "scene.h"

namespace sonde::output {
namespace {

using artifact::Action;

class Values : public Scene {
 protected:
  std::string printf(const std::string& format, const std::vector<Layout>& layouts, const std::string& bytes,
                     Style style = Style::kPlain) {
    script.actions = {{.format = format, .arguments = packed(layouts)}};
    ValuePrinter values(script, names);
    Buffer out;
    EventPrinter(values).text(out, 0, bytes, style);
    return out.str();
  }
  std::string print(const Layout& layout, const std::string& bytes, Format format = Format::kText) {
    script.actions = {{.kind = Action::Kind::kPrint, .arguments = packed({layout})}};
    return written(format, [&](Sink& sink) { sink.event(0, bytes); });
  }
  std::string json(const Layout& layout, const std::string& bytes) {
    const std::string record = print(layout, bytes, Format::kJson);
    const std::string head = R"({"type": "value", "data": )";
    EXPECT_TRUE(record.starts_with(head) && record.ends_with("}\n")) << record;
    return record.substr(head.size(), record.size() - head.size() - 2);
  }
};

TEST_F(Values, IntegerConversionsAgreeWithC) {
  for (const char* flags : {"", "-", "0", "+", " ", "#", "-0", "+0", "#0", "-#+"}) {
    for (const char* size : {"", "1", "9", ".0", ".5", "9.4"}) {
      for (const char* conversion : {"d", "u", "x", "X", "o", "hhd", "hx", "lld", "llu", "llo"}) {
        for (const int64_t value : {0L, 7L, -42L, 70000L, 5000000001L, INT64_MIN}) {
          const std::string format = fmt::format("%{}{}{}", flags, size, conversion);
          std::array<char, 64> expected{};
          ASSERT_GE(snprintf(expected.data(), expected.size(), format.c_str(), value), 0);
          ASSERT_EQ(printf(format, {integer(8, true)}, raw(value)), expected.data())
              << format << " of " << value;
        }
      }
    }
  }
}

TEST_F(Values, NarrowIntegersExtendByTheirOwnSign) {
  EXPECT_EQ(printf("%d %d %u", {integer(1, true), integer(1), integer(1, true)}, "\xff\xff\xff"),
            "-1 255 4294967295");
}

TEST_F(Values, WidthsFromArgumentsAreBounded) {
  const std::vector<Layout> layouts{integer(8, true), integer(8)};
  EXPECT_EQ(printf("[%*d]", layouts, raw(-4L, 7L)), "[7   ]");
  EXPECT_EQ(printf("%*d", layouts, raw(INT64_MIN, 7L)).size(), kMaxFormatWidth);
}

TEST_F(Values, BytesThatARecordLacksAreZero) {
  EXPECT_EQ(printf("%d <%s> %d", {integer(4), characters(64), integer(8)}, raw(5) + "ab"), "5 <ab> 0");
}

TEST_F(Values, OnlyAFullStringIsMarkedAsCut) {
  Layout layout = characters(4);
  layout.marks_cut = true;
  EXPECT_EQ(print(layout, "abcdX"), "abcd..\n");
  EXPECT_EQ(print(layout, "abc"), "abc\n");
}

TEST_F(Values, TerminalsGetTracedControlsEscapedAndTheScriptsOwnAsTheyAre) {
  script.texts = {"\033[1m"};
  const auto on_terminal = [&](const std::string& format, const std::string& text) {
    return printf(format, {characters(32)}, text, Style::kTerminal);
  };
  EXPECT_EQ(on_terminal("\033[0m%s\n", "\033[2J\r\x7f"), "\033[0m\\x1b[2J\\x0d\\x7f\n");
  EXPECT_EQ(on_terminal("%s", "é\xc2\x9b\x9b\xe6\x97"), R"(é\xc2\x9b\x9b\xe6\x97)");
  EXPECT_EQ(on_terminal("%s", "\033[1m"), "\033[1m");
  EXPECT_EQ(on_terminal("%.2s", "a\033b"), "a\\x1b");
  EXPECT_EQ(printf("%c", {integer(1)}, "\033", Style::kTerminal), "\\x1b");
}

TEST_F(Values, StructsWithBitfieldsEnumsAndArrays) {
  Layout gear = of_kind(Layout::Kind::kEnum, 4);
  gear.enumerators = {{"REVERSE", -1}};
  const Layout pair{.kind = Layout::Kind::kArray, .size = 2, .count = 2, .fields = {{.layout = integer(1)}}};
  Layout layout =
      packed({integer(1, true), gear, pair, of_kind(Layout::Kind::kPointer, 8)}, {"b", "g", "a", "p"});
  layout.fields[0].bit_offset = 4;
  layout.fields[0].bit_count = 3;
  const std::string bytes = raw(uint8_t{0x6f}, -1, uint8_t{1}, uint8_t{2}, 16L);
  EXPECT_EQ(print(layout, bytes), "{ .b = -2, .g = REVERSE, .a = [1,2], .p = 0x10 }\n");
  EXPECT_EQ(json(layout, bytes), R"({"b": -2, "g": 4294967295, "a": [1,2], "p": 16})");
}

TEST_F(Values, AddressesAndBuffers) {
  EXPECT_EQ(print(of_kind(Layout::Kind::kInet, 24), raw(uint64_t{AF_INET}, 0x0100007f)), "127.0.0.1\n");
  EXPECT_EQ(print(of_kind(Layout::Kind::kMacAddress, 6), "\x02\x01\x5e\x0a\xbc\xff"), "02:01:5E:0A:BC:FF\n");
  const Layout buffer = of_kind(Layout::Kind::kBuffer, 11);
  const std::string bytes = padded(raw(99L) + "a\xfe", 11);  // its length says more than it can hold
  EXPECT_EQ(printf("%r|%rx|%rh", {buffer, buffer, buffer}, bytes + bytes + bytes),
            R"(a\xfe\x00|\x61\xfe\x00|61 fe 00)");
}

TEST_F(Values, StacksInEachMode) {
  Layout stack = of_kind(Layout::Kind::kUserStack, 48);
  const std::string bytes = words({42, 1, 0x204, 0x777});
  EXPECT_EQ(print(stack, bytes), "\n        work+4\n        0x777\n\n");
  stack.stack_mode = artifact::StackMode::kPerf;
  EXPECT_EQ(print(stack, bytes), "\n\t204 work+4 (/bin/app)\n\t777 0x777 (/bin/app)\n\n");
  stack.stack_mode = artifact::StackMode::kRaw;
  EXPECT_EQ(print(stack, bytes), "\n204\n777\n\n");
  stack.stack_mode = artifact::StackMode::kBuildId;
  EXPECT_EQ(print(stack, words({42, 1}) + raw(1) + std::string(20, '\xaa') + raw(0x1234L)),
            '\n' + std::string(40, 'a') + " 0x1234\n\n");
}

TEST_F(Values, JsonQuotesWhatADoubleWouldRound) {
  EXPECT_EQ(json(integer(8), raw(9007199254740993)), R"("9007199254740993")");
  EXPECT_EQ(json(integer(8), raw(1L << 60)), "1152921504606846976");
  EXPECT_EQ(json(characters(8), "\"\xff\n"), R"("\"\u00ff\n")");
}

TEST_F(Values, OnlyLostRecordsAreLostEvents) {
  const std::vector<Loss> losses{{.cause = "ring_full", .probe = "p", .count = 3},
                                 {.cause = "map_full", .probe = "p", .detail = "@m", .count = 1}};
  EXPECT_EQ(written(Format::kJson, [&](Sink& sink) { sink.losses(losses); }),
            R"({"type": "lost_events", "count": 3, "data": {"cause": "ring_full", "probe": "p", "events": 3}}
{"type": "loss", "count": 1, "data": {"cause": "map_full", "probe": "p", "detail": "@m", "count": 1}}
)");
  const std::string report = err.take();
  EXPECT_TRUE(report.contains("Lost 3 events") && report.contains("Lost 1 update of @m")) << report;
}

class Writers : public testing::Test {
 protected:
  Writers() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe2(ends.data(), O_NONBLOCK), 0);
    reader.reset(ends[0]);
    pipe.reset(ends[1]);
  }
  [[nodiscard]] std::string arrived() const {
    std::string text(100, '\0');
    text.resize(std::max<ssize_t>(read(reader.get(), text.data(), text.size()), 0));
    return text;
  }

  Fd reader;
  Fd pipe;
};

TEST_F(Writers, EachModeWritesWhatIsDue) {
  for (const auto& [mode, at_once, when_idle] :
       {std::tuple(Writer::Buffering::kNone, "a\nb", ""), std::tuple(Writer::Buffering::kLine, "", "a\n"),
        std::tuple(Writer::Buffering::kFull, "", "")}) {
    Writer writer(pipe.get(), mode);
    writer.write("a\nb");
    EXPECT_EQ(arrived(), at_once);
    writer.idle();
    EXPECT_EQ(arrived(), when_idle);
    writer.flush();
    EXPECT_EQ(std::string(at_once) + when_idle + arrived(), "a\nb");
  }
}

TEST_F(Writers, AClosedPipeIsReported) {
  ASSERT_NE(std::signal(SIGPIPE, SIG_IGN), SIG_ERR);
  reader.reset();
  Writer writer(pipe.get(), Writer::Buffering::kNone);
  writer.write("a");
  ASSERT_TRUE(writer.failed());
  EXPECT_EQ(writer.status().error().code, EPIPE);
}

}  // namespace
}  // namespace sonde::output
