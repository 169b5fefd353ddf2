// Each NAME.bt here is compiled for the fake host, and its unoptimised IR compared with NAME.ll.
// A NAME that begins with bundle_ is compiled as --aot does.
// To write the .ll files anew:  cmake --build build --target update-golden-ir

#include <glob.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "ast/parse.h"
#include "base/file.h"
#include "codegen/codegen.h"
#include "sema/sema.h"
#include "support/fake_host.h"

namespace sonde {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string path_of(const std::string& name, const char* extension) {
  return GOLDEN_DIR "/" + name + extension;
}

std::vector<std::string> script_names() {
  glob_t found{};
  glob(path_of("*", ".bt").c_str(), 0, nullptr, &found);
  std::vector<std::string> names;
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    const std::string_view file = path.substr(path.rfind('/') + 1);
    names.emplace_back(file.substr(0, file.rfind('.')));
  }
  globfree(&found);
  return names;
}

Result<codegen::Output> compile(const std::string& name, Diagnostics& diagnostics) {
  Sources sources;
  host::FakeHost host;
  const uint32_t file = sources.add(name + ".bt", TRY(read_file(path_of(name, ".bt"))));
  const ast::Program program = TRY(ast::parse(sources, file, GOLDEN_DIR, diagnostics));
  const Options options{.only_checks = true,
                        .assume_present = true,
                        .portable = name.starts_with("bundle_"),
                        .read_environment = false};
  const sema::Lowered lowered = TRY(sema::analyse(program, options, sources, host, diagnostics));
  return codegen::emit(lowered.module,
                       {.keep_original_ir = true, .debug_metadata_in_ir = name.starts_with("debug_")});
}

std::string ir_of(const std::string& name) {
  Diagnostics diagnostics;
  const Result<codegen::Output> output = compile(name, diagnostics);
  for (const Diagnostic& diagnostic : diagnostics.all()) ADD_FAILURE() << diagnostic.message;
  EXPECT_TRUE(output) << output.error().message;
  return output ? output->original_ir : "";
}

// Only the lines that differ, where EXPECT_EQ would first print both texts whole.
std::string differences(const std::string& expected, const std::string& actual) {
  const auto lines_of = [](const std::string& text) {
    std::vector<std::string> lines;
    testing::internal::SplitString(text, '\n', &lines);
    return lines;
  };
  return testing::internal::edit_distance::CreateUnifiedDiff(lines_of(expected), lines_of(actual));
}

class GoldenIr : public testing::TestWithParam<std::string> {};

TEST_P(GoldenIr, IsAsExpected) {
  const std::string path = path_of(GetParam(), ".ll");
  const std::string actual = ir_of(GetParam());
  ASSERT_FALSE(HasFailure());
  if (std::getenv("SONDE_UPDATE") != nullptr) {
    ASSERT_TRUE(write_file(path, actual));
  }
  const std::string expected = read_file(path).value_or("");
  EXPECT_TRUE(expected == actual) << "--- " << path << "\n+++ the compiler's\n"
                                  << differences(expected, actual)
                                  << "If the change is meant: cmake --build build --target update-golden-ir";
}

INSTANTIATE_TEST_SUITE_P(Codegen, GoldenIr, testing::ValuesIn(script_names()),
                         [](const auto& script) { return script.param; });

// What no update of the golden file may lose.
TEST(TupleWidening, ShowsMapsWidenedStringAndBoundedScratch) {
  const std::string ir = ir_of("tuple_widening");
  for (const std::string map : {"AT_x", "AT_y", "ringbuf", "scratch"}) {
    EXPECT_THAT(ir, ContainsRegex("\n@" + map + " = [^\n]* section \".maps\""));
  }
  EXPECT_THAT(ir, HasSubstr("{ [8 x i8], i8 }"));
  EXPECT_THAT(ir, HasSubstr("%max_cpu_id = load volatile i64, ptr @__bt__max_cpu_id"));
  EXPECT_THAT(ir, HasSubstr("%cpu = and i64 %get_smp_processor_id, %max_cpu_id"));
}

}  // namespace
}  // namespace sonde
