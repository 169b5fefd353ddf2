#include "symbols/symbolizer.h"

#include <dlfcn.h>
#include <elf.h>
#include <gmock/gmock.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstdlib>

#include "artifact/unwind_abi.h"
#include "base/clock.h"

// The C library's qsort has no frame pointer, and calls back.
extern "C" {
const std::array<int, 4> kSondeTestData = {1, 2, 3, 4};

void sonde_test_handler(int /*signal*/) { kill(getpid(), SIGSTOP); }

int sonde_test_compare(const void* /*a*/, const void* /*b*/) { return std::raise(SIGUSR1); }
}

namespace sonde::symbols {
namespace {

using testing::Contains;
using testing::EndsWith;

abi::Image image_of(pid_t pid) { return {.pid = static_cast<uint64_t>(pid), .time = now()}; }

TEST(Symbolizer, NamesCodeDataAndTheVdsoOfARunningProcess) {
  Symbolizer symbolizer;
  const abi::Image self = image_of(getpid());
  const Symbol code = symbolizer.user(self, std::bit_cast<uint64_t>(&sonde_test_handler) + 1);
  EXPECT_EQ(code.name, "sonde_test_handler");
  EXPECT_EQ(code.offset, 1U);
  EXPECT_THAT(code.module, EndsWith("/symbols_tests"));
  EXPECT_THAT(symbolizer.user(self, std::bit_cast<uint64_t>(&kSondeTestData[1])).name,
              EndsWith("kSondeTestData"));
  EXPECT_EQ(symbolizer.user(self, 8).name, "");

  void* vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  ASSERT_NE(vdso, nullptr);
  const bool is_x86 = arch::kName == "x86_64";
  const char* const function = is_x86 ? "__vdso_getcpu" : "__kernel_clock_getres";
  EXPECT_EQ(symbolizer.user(self, std::bit_cast<uint64_t>(dlsym(vdso, function))).name,
            is_x86 ? "getcpu" : function);
}

TEST(Symbolizer, NamesAProcessThatHasExited) {
  Symbolizer symbolizer;
  if (const Result<> watching = symbolizer.watch(getpid()); !watching)
    GTEST_SKIP() << watching.error().message;
  const pid_t child = fork();
  if (child == 0) _exit(0);
  const abi::Image image = image_of(child);
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_EQ(symbolizer.user(image, std::bit_cast<uint64_t>(&sonde_test_handler)).name, "sonde_test_handler");
}

// A child that has stopped in a signal handler, inside a comparison, inside qsort.
struct Unwinding : testing::Test {
  void SetUp() override {
    child = fork();
    if (child == 0) {
      std::array<int, 2> numbers{};
      if (std::signal(SIGUSR1, sonde_test_handler) != SIG_ERR)
        std::qsort(numbers.data(), 2, sizeof(int), sonde_test_compare);
      _exit(0);
    }
    waitpid(child, nullptr, WUNTRACED);
    iovec registers{.iov_base = &sample.registers, .iov_len = sizeof(sample.registers)};
    if (ptrace(PTRACE_SEIZE, child, 0, 0) != 0 || waitpid(child, nullptr, 0) != child ||
        ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &registers) != 0) {
      GTEST_SKIP() << "ptrace is not allowed";
    }
    top = sample.registers[arch::kStackPointer / sizeof(uint64_t)];
    for (uint64_t at = top; stack.size() < 32768; at += 8) {
      errno = 0;
      const auto word = std::bit_cast<std::array<char, 8>>(ptrace(PTRACE_PEEKDATA, child, at, 0));
      if (errno != 0) break;
      stack.append(word.data(), word.size());
    }
    sample.image = image_of(child);
  }

  std::vector<uint64_t> unwind(size_t bytes, size_t max_frames) {
    StackCopy copy{.sample = sample};
    copy.memory.add(top, std::string_view(stack).substr(0, bytes));
    return symbolizer.unwind(copy, max_frames);
  }

  void TearDown() override {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }

  pid_t child = 0;
  abi::StackSample sample{};
  std::string stack;
  uint64_t top = 0;
  Symbolizer symbolizer;
};

TEST_F(Unwinding, PassesSignalFramesAndCodeWithoutFramePointers) {
  std::vector<std::string> names;
  for (const uint64_t address : unwind(stack.size(), 127)) {
    names.emplace_back(symbolizer.user_caller(sample.image, address).name);
  }
  ASSERT_THAT(names, Contains("sonde_test_compare"));
  EXPECT_THAT(names, Contains("main"));
  EXPECT_EQ(names.front(), "kill");
  EXPECT_EQ(names.back(), "_start");
}

TEST_F(Unwinding, AShorterCopyGivesTheInnerFramesAndAMark) {
  const std::vector<uint64_t> whole = unwind(stack.size(), 127);
  EXPECT_EQ(unwind(stack.size(), 2), std::vector(whole.begin(), whole.begin() + 2));
  for (size_t size = 0; size < stack.size(); size += 61) {
    std::vector<uint64_t> part = unwind(size, 127);
    if (part == whole) continue;
    ASSERT_EQ(part.back(), abi::kCutMark) << size;
    part.pop_back();
    ASSERT_FALSE(part.empty());
    ASSERT_EQ(std::ranges::mismatch(part, whole).in1, part.end()) << size;
  }
}

}  // namespace
}  // namespace sonde::symbols
