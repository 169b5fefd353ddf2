#include <gmock/gmock.h>

#include "base/format_spec.h"
#include "base/json.h"
#include "base/number.h"
#include "base/suggest.h"
#include "base/utf8.h"

namespace sonde {
namespace {

using Conversion = FormatPiece::Conversion;
using testing::HasSubstr;

TEST(Number, ReadsEverySpelling) {
  const std::vector<std::pair<std::string_view, uint64_t>> cases{{"0", 0},
                                                                 {"0123", 83},
                                                                 {"0x1d", 29},
                                                                 {"0XfF", 255},
                                                                 {"0x1e3", 0x1e3},
                                                                 {"0b101", 5},
                                                                 {"1_000_000", 1'000'000},
                                                                 {"2e3", 2000},
                                                                 {"0e99999999999", 0},
                                                                 {"7ULL", 7},
                                                                 {"7lu", 7},
                                                                 {"0s", 0},
                                                                 {"3ns", 3},
                                                                 {"3us", 3000},
                                                                 {"1e3ms", 1'000'000'000},
                                                                 {"1m", 60'000'000'000},
                                                                 {"1d", 86'400'000'000'000},
                                                                 {"18446744073709551615", UINT64_MAX},
                                                                 {"-1", UINT64_MAX},
                                                                 {"-9223372036854775808", uint64_t{1} << 63}};
  for (const auto& [text, bits] : cases) {
    EXPECT_THAT(parse_number(text), testing::Optional(testing::Field(&Number::bits, bits))) << text;
  }
}

TEST(Number, KnowsItsSign) {
  EXPECT_THAT(parse_number("-1"), testing::Optional(testing::Field(&Number::is_negative, true)));
  EXPECT_THAT(parse_number("-0"), testing::Optional(testing::Field(&Number::is_negative, false)));
}

TEST(Number, RefusesOtherText) {
  for (const char* text : {"", "-", "x", "_1", "09", "0x", "1e", "1e-3", "1e20", "1.5", "1 ", "1k", "1uu",
                           "18446744073709551616", "-9223372036854775809", "999999d"}) {
    EXPECT_FALSE(parse_number(text)) << text;
  }
}

TEST(FormatSpec, SplitsTextFromConversions) {
  const std::vector<FormatPiece> pieces = parse_format("a%%%0-+ #8.3llx|%*.*s%rx%rh%r%gr!").value();
  ASSERT_EQ(pieces.size(), 7);
  const FormatPiece& hex = pieces[0];
  EXPECT_EQ(hex.text, "a%");
  EXPECT_EQ(hex.spelling, "%0-+ #8.3llx");
  EXPECT_TRUE(hex.zero && hex.left && hex.plus && hex.space && hex.alternate);
  EXPECT_EQ(hex.width, 8);
  EXPECT_EQ(hex.precision, 3);
  EXPECT_EQ(hex.length, 8);
  EXPECT_TRUE(pieces[1].width_from_argument && pieces[1].precision_from_argument);
  EXPECT_EQ(pieces[2].conversion, Conversion::kBufferEscaped);
  EXPECT_EQ(pieces[3].conversion, Conversion::kBufferSpaced);
  EXPECT_EQ(pieces[4].conversion, Conversion::kBuffer);
  EXPECT_EQ(pieces[5].conversion, Conversion::kGfpFlags);
  EXPECT_EQ(pieces[6].conversion, Conversion::kNone);
  EXPECT_EQ(pieces[6].text, "!");
}

TEST(FormatSpec, ExplainsWhatItRefuses) {
  EXPECT_THAT(parse_format("%a").error().help, HasSubstr("%%"));
  EXPECT_THAT(parse_format("%n").error().message, HasSubstr("'%n'"));
  EXPECT_THAT(parse_format("%99999999999999999999d").error().message, HasSubstr("too wide"));
}

TEST(Utf8, DecodesEveryLength) {
  const std::vector<std::pair<std::string, char32_t>> characters = {
      {std::string(1, '\0'), 0}, {"\x7f", 0x7f},     {"\u0080", 0x80},        {"\u07ff", 0x7ff},
      {"\u0800", 0x800},         {"\uffff", 0xffff}, {"\U00010000", 0x10000}, {"\U0010ffff", 0x10ffff}};
  for (const auto& [text, value] : characters) {
    EXPECT_EQ(decode_utf8(text).value, value);
    EXPECT_EQ(decode_utf8(text).size, text.size());
  }
}

TEST(Utf8, RefusesBrokenForms) {
  for (const char* text : {"", "\x80", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"}) {
    EXPECT_EQ(decode_utf8(text).size, 0);
  }
}

TEST(Json, IsValidForAnyBytes) {
  using namespace std::string_view_literals;
  std::string out;
  append_json_string(out, "a\"\\\n\0\x1b\x7f\xc2\x9b é日 \xff\xc3"sv);
  EXPECT_EQ(out, R"("a\"\\\n\u0000\u001b\u007f\u009b é日 \u00ff\u00c3")");
}

TEST(Suggest, FindsOnlyNearWords) {
  const std::vector<std::string> words{"print", "printf", "count"};
  EXPECT_EQ(nearest("cuont", words), "count");
  EXPECT_EQ(did_you_mean("prinf", words), "did you mean 'print'?");
  EXPECT_EQ(nearest("banana", words), "");
}

}  // namespace
}  // namespace sonde
