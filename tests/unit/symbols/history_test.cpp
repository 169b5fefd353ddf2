#include <gtest/gtest.h>
#include <unistd.h>

#include "symbols/process_history.h"

namespace sonde::symbols {
namespace {

// Above the highest id that the kernel gives out, so /proc knows none of them.
constexpr pid_t kShell = 5'000'000;
constexpr pid_t kChild = kShell + 1;

struct History : testing::Test {
  void happen(Report::Kind kind, uint64_t time, pid_t pid) {
    history.apply({.kind = kind, .time = time, .pid = pid, .parent = kShell});
  }
  void map(uint64_t time, pid_t pid, const std::string& path, uint64_t start = 0x1000,
           uint64_t end = 0x4000) {
    history.apply({.time = time,
                   .pid = pid,
                   .region = {.start = start, .end = end, .inode = path.empty() ? 0 : time, .path = path}});
  }
  std::string file_at(pid_t pid, uint64_t time, uint64_t address = 0x2000) {
    const MappedFile* file = history.find({.pid = static_cast<uint64_t>(pid), .time = time}).file_at(address);
    return file == nullptr ? "" : file->path();
  }

  FileRegistry files;
  ProcessHistory history{files};
};

TEST_F(History, TellsForkExecAndAReusedIdApart) {
  map(1, kShell, "/none/sh");
  happen(Report::Kind::kFork, 10, kChild);
  happen(Report::Kind::kExec, 20, kChild);
  map(21, kChild, "/none/cc (deleted)");
  happen(Report::Kind::kExit, 30, kChild);
  map(35, kShell, "/none/plugin");
  happen(Report::Kind::kFork, 40, kChild);

  EXPECT_EQ(file_at(kChild, 15), "/none/sh");
  EXPECT_EQ(file_at(kChild, 25), "/none/cc");
  EXPECT_EQ(file_at(kChild, 45), "/none/plugin");
  EXPECT_EQ(file_at(kChild, 5), "");
}

TEST_F(History, AMappingSplitsTheOneUnderIt) {
  map(1, kShell, "/none/old");
  map(2, kShell, "/none/new", 0x2000, 0x2800);
  map(3, kShell, "", 0x2800, 0x3000);
  EXPECT_EQ(file_at(kShell, 9, 0x1fff), "/none/old");
  EXPECT_EQ(file_at(kShell, 9, 0x2000), "/none/new");
  EXPECT_EQ(file_at(kShell, 9, 0x2800), "");
  EXPECT_EQ(file_at(kShell, 9, 0x3000), "/none/old");
  EXPECT_EQ(file_at(kShell, 9, 0x4000), "");
}

TEST_F(History, ForgetsWhatHasEndedAndIsNotKeptForTwoSweeps) {
  map(1, kShell, "/none/sh");
  for (uint64_t time = 10; time < 1000; time += 10) {
    happen(Report::Kind::kFork, time, kChild);
    happen(Report::Kind::kExit, time + 5, kChild);
  }
  history.sweep();
  EXPECT_EQ(history.size(), 100);
  history.keep({.pid = kChild, .time = 12});
  history.sweep();
  history.sweep();
  EXPECT_EQ(history.size(), 2);
  EXPECT_EQ(file_at(kChild, 12), "/none/sh");
  history.sweep();
  EXPECT_EQ(history.ended_count(), 0);
  EXPECT_EQ(file_at(kShell, 1000), "/none/sh");
  EXPECT_EQ(file_at(kChild, 12), "");
}

TEST_F(History, KeepsAProcessThatOutlivesItsFirstThread) {
  map(1, kShell, "/none/sh");
  happen(Report::Kind::kFork, 10, getpid());
  happen(Report::Kind::kExit, 20, getpid());
  for (int i = 0; i < 3; ++i) history.sweep();
  EXPECT_EQ(file_at(getpid(), 30), "/none/sh");
}

}  // namespace
}  // namespace sonde::symbols
