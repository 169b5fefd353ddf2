#include "artifact/bundle.h"

#include <gmock/gmock.h>

#include <functional>

#include "artifact/validate.h"

namespace sonde::artifact {
namespace {

using testing::HasSubstr;

Artifact small_artifact() {
  const Layout integer{.kind = Layout::Kind::kInteger, .size = 8, .is_signed = true};
  const Layout one_integer{.size = 8, .fields = {{.layout = integer}}};
  return {
      .elf = std::string("\x7f"
                         "ELF\0\1",
                         6),
      .programs = {{.symbol = "p", .name = "t:a:b", .location = 1, .hook = Hook::kTracepoint, .sites = {0}}},
      .sites = {{.name = "tracepoint:a:b", .target = "a", .symbol = "b"}},
      .maps = {{.name = "@m",
                .has_key = true,
                .tables = {{.bpf_name = "AT_m", .key = integer}},
                .columns = {{.kind = Column::Kind::kLhist, .min = -10, .max = 10, .step = 10}},
                .value_size = 40}},
      .actions = {{.format = "%d\n", .arguments = one_integer}, {.kind = Action::Kind::kPrintMap}},
      .loss_counters = {{.probe = "t:a:b"}},
      .constants = {{.kind = Constant::Kind::kOption, .assumed = 7}},
      .options = {{.name = "n"}},
      .locations = {{}, {.file = "stdin", .line = 1, .column = 1, .end_column = 6, .text = "t:a:b {}"}}};
}

std::string refusal_of(std::string_view bytes) {
  const Result<Artifact> read = read_bundle(bytes);
  return read ? "accepted" : read.error().message;
}

TEST(Bundle, ReadsWhatItWrote) {
  const std::string bytes = write_bundle(small_artifact());
  const Result<Artifact> read = read_bundle(bytes);
  ASSERT_TRUE(read) << read.error().message;
  EXPECT_EQ(read->elf, small_artifact().elf);
  EXPECT_EQ(read->maps[0].columns, small_artifact().maps[0].columns);
  EXPECT_EQ(read->constants[0].assumed, 7);
  EXPECT_EQ(write_bundle(*read), bytes);
}

TEST(Bundle, SaysThatItIsTruncatedWhereverItEnds) {
  const std::string bytes = write_bundle(small_artifact());
  for (size_t size = 1; size < bytes.size(); ++size)
    EXPECT_THAT(refusal_of(bytes.substr(0, size)), HasSubstr("truncated"));
  EXPECT_EQ(refusal_of(""), "is empty");
}

TEST(Bundle, RefusesEveryFlippedBit) {
  const std::string bytes = write_bundle(small_artifact());
  for (size_t bit = 0; bit < bytes.size() * 8; ++bit) {
    std::string changed = bytes;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_FALSE(read_bundle(changed)) << bit;
  }
}

TEST(Bundle, TellsANewerVersionFromAScript) {
  std::string bytes = write_bundle(small_artifact());
  bytes[8] = kBundleVersion + 1;
  EXPECT_THAT(refusal_of(bytes),
              HasSubstr("format version " + std::to_string(kBundleVersion + 1) + ", which is newer"));
  EXPECT_EQ(refusal_of("begin { exit(); }"), "is not a bundle");
}

TEST(Bundle, OfAnotherArchitectureIsRefusedByName) {
  Artifact artifact = small_artifact();
  artifact.architecture = "s390x";
  EXPECT_THAT(refusal_of(write_bundle(artifact)), HasSubstr("compiled for \"s390x\""));
}

TEST(Bundle, DoesNotBelieveALengthBehindAGoodChecksum) {
  std::string payload = write_bundle(small_artifact()).substr(kBundleHeaderBytes);
  EXPECT_THAT(refusal_of(seal_bundle(payload.substr(0, payload.size() - 1))), HasSubstr("corrupt"));
  EXPECT_THAT(refusal_of(seal_bundle(payload + '\0')), HasSubstr("corrupt"));
  payload.replace(1, 4, "\xff\xff\xff\xff");
  EXPECT_THAT(refusal_of(seal_bundle(payload)), HasSubstr("corrupt"));
}

TEST(Bundle, RefusesWhatPointsOutside) {
  const std::vector<std::function<void(Artifact&)>> faults{
      [](Artifact& a) { a.programs[0].sites[0] = 1; },
      [](Artifact& a) { a.programs[0].location = 2; },
      [](Artifact& a) { a.programs[0].hook = Hook::kSignal; },
      [](Artifact& a) { a.actions[0].format = "%d %d"; },
      [](Artifact& a) { a.actions[0].arguments.fields[0].offset = 1; },
      [](Artifact& a) { a.actions[0].arguments.fields[0].layout.size = 3; },
      [](Artifact& a) { a.actions[0].kind = Action::Kind::kSystem; },
      [](Artifact& a) { a.actions[1].map = 1; },
      [](Artifact& a) { a.maps[0].value_size = 32; },
      [](Artifact& a) { a.maps[0].columns[0].step = 0; },
      [](Artifact& a) { a.maps[0].tables[0].key.kind = Layout::Kind::kArray; },
      [](Artifact& a) { a.loss_counters[0].location = 2; },
      [](Artifact& a) { a.constants[0].number = 1; },
      [](Artifact& a) { a.site_row = {.size = 16, .name_size = 16}; },
  };
  for (size_t i = 0; i < faults.size(); ++i) {
    Artifact artifact = small_artifact();
    faults[i](artifact);
    EXPECT_THAT(refusal_of(write_bundle(artifact)), HasSubstr("impossible")) << i;
  }
}

}  // namespace
}  // namespace sonde::artifact
