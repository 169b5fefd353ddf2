#include "arch/arch.h"

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include <cstddef>

#include "arch/syscalls.h"

namespace sonde::arch {
namespace {

TEST(Syscalls, AgreeWithTheHeadersAndGoBeyond) {
  EXPECT_EQ(syscall_names()[SYS_openat], "openat");
  EXPECT_EQ(syscall_names()[SYS_rseq], "rseq");
  EXPECT_EQ(syscall_names()[SYS_futex_waitv], "futex_waitv");
  EXPECT_EQ(syscall_names()[400], "");
  EXPECT_EQ(syscall_names()[462], "mseal");
  EXPECT_EQ(syscall_number_of_event("newfstat"), SYS_fstat);
  EXPECT_EQ(syscall_number_of_event("umount"), SYS_umount2);
  EXPECT_EQ(syscall_number_of_event(""), std::nullopt);
}

// The first words of struct user_regs_struct are those of struct pt_regs.
TEST(Registers, AreWhereTheKernelPutsThem) {
  EXPECT_EQ(kInstructionPointer, offsetof(user_regs_struct, rip));
  EXPECT_EQ(kStackPointer, offsetof(user_regs_struct, rsp));
  EXPECT_EQ(kResult, offsetof(user_regs_struct, rax));
  EXPECT_EQ(kSyscallNumber, offsetof(user_regs_struct, orig_rax));
  EXPECT_EQ(kMode, offsetof(user_regs_struct, cs));
  EXPECT_EQ(kCallArguments[3], offsetof(user_regs_struct, rcx));
  EXPECT_EQ(kSyscallArguments[3], offsetof(user_regs_struct, r10));
  EXPECT_EQ(register_offset("rbp"), offsetof(user_regs_struct, rbp));
  EXPECT_EQ(dwarf_register_offset(kDwarfStackPointer), kStackPointer);
}

TEST(Registers, ThatAreUnknownHaveNoOffset) {
  EXPECT_EQ(register_offset("x0"), std::nullopt);
  EXPECT_EQ(register_offset(""), std::nullopt);
  EXPECT_EQ(dwarf_register_offset(kDwarfRegisters), std::nullopt);
}

}  // namespace
}  // namespace sonde::arch
