#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/file.h"
#include "unit/ast/parsed.h"

namespace sonde::ast {
namespace {

std::string utf16(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(is_big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(is_big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Encoding, EverySavedFormGivesTheSameText) {
  const std::u16string wide = u"// é😀\r\nend {}\r\n";
  for (const std::string& bytes :
       {std::string("// é😀\r\nend {}\r\n"), std::string("// é😀\rend {}\r"),
        std::string("\ufeff// é😀\nend {}\n"), utf16(wide, false), utf16(wide, true),
        utf16(u"\ufeff" + wide, false), utf16(u"\ufeff" + wide, true)}) {
    EXPECT_EQ(Parsed(bytes).sources.text(1), "// é😀\nend {}\n");
  }
}

TEST(Encoding, HalfOfACharacterBecomesAReplacementCharacter) {
  const std::u16string lone_surrogates = {u'/', u'/', 0xd83d, u'a', 0xde00, u'b'};
  for (const bool is_big_endian : {false, true}) {
    EXPECT_EQ(Parsed(utf16(lone_surrogates, is_big_endian) + "c").sources.text(1), "//\ufffda\ufffdb\ufffd");
  }
}

TEST(Encoding, ALongFileIsConvertedWhole) {
  std::u16string wide = u"//";
  std::string narrow = "//";
  for (int i = 0; i < 5000; ++i) {
    wide += u"€😀";
    narrow += "€😀";
  }
  EXPECT_EQ(Parsed(utf16(wide, false)).sources.text(1), narrow);
}

class Import : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, std::string_view text) {
    mkdir(std::filesystem::path(root_ + "/" + name).parent_path().c_str(), 0755);
    ASSERT_TRUE(write_file(root_ + "/" + name, text));
  }
  [[nodiscard]] const std::string& root() const { return root_; }

 private:
  std::string root_ = testing::TempDir() + "imports.XXXXXX";
};

TEST_F(Import, EachFileComesOnceAndBeforeItsImporter) {
  write("a.bt", R"(import "lib/b.bt"; a {})");
  write("lib/b.bt", R"(import "../a.bt"; b {})");
  EXPECT_EQ(Parsed(R"(import "a.bt"; import "./lib/b.bt"; main {})", root()).tree(),
            "probe b\n  block\nprobe a\n  block\nprobe main\n  block\n");
}

TEST_F(Import, ADirectoryGivesItsSupportedFiles) {
  for (const char* name : {"lib/a.h", "lib/b.bpf.c", "lib/notes.txt", "lib/deeper/c.bt"}) write(name, "?");
  write("lib/d.bt", "macro d { 1 }");
  const Parsed parsed(R"(import "lib";)", root());
  ASSERT_EQ(parsed.tags(), "");
  EXPECT_EQ(parsed.program->c_headers.size(), 1);
  EXPECT_EQ(parsed.program->c_sources.size(), 1);
  EXPECT_EQ(parsed.program->macros.size(), 1);
}

TEST_F(Import, RefusesAWorldWritableDirectoryEvenThroughALink) {
  write("open/a.bt", "a {}");
  chmod((root() + "/open").c_str(), 0777);
  std::filesystem::create_symlink("open/a.bt", root() + "/link.bt");
  for (const std::string path : {"open", "open/a.bt", "link.bt"}) {
    EXPECT_EQ(Parsed("import \"" + path + "\";", root()).tags(), "import-unsafe") << path;
  }
}

TEST_F(Import, RefusesWhatItCannotUse) {
  write("config.bt", "config = { a = 1 }");
  write("notes.txt", "");
  EXPECT_EQ(Parsed(R"(import "config.bt"; import "notes.txt"; import "none.bt";)", root()).tags(),
            "extra-config import-kind import-missing");
}

}  // namespace
}  // namespace sonde::ast
