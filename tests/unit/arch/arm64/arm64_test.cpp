#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include <cstddef>

#include "arch/arch.h"
#include "arch/instructions.h"
#include "arch/syscalls.h"
#include "base/bytes.h"

namespace sonde::arch {
namespace {

using Flow = Instruction::Flow;

Instruction decoded(uint32_t word) {
  return decode_instruction(bytes_of(word), 0x1000, false).value_or(Instruction{});
}

TEST(Syscalls, AgreeWithTheHeadersAndGoBeyond) {
  EXPECT_EQ(syscall_names()[SYS_openat], "openat");
  EXPECT_EQ(syscall_names()[SYS_futex_waitv], "futex_waitv");
  EXPECT_EQ(syscall_names()[462], "mseal");
  EXPECT_EQ(syscall_number_of_event("newfstat"), SYS_fstat);
  EXPECT_EQ(syscall_number_of_event("open"), std::nullopt);
}

TEST(Registers, AreWhereTheKernelPutsThem) {
  EXPECT_EQ(kInstructionPointer, offsetof(user_regs_struct, pc));
  EXPECT_EQ(kStackPointer, offsetof(user_regs_struct, sp));
  EXPECT_EQ(kMode, offsetof(user_regs_struct, pstate));
  EXPECT_EQ(register_offset("lr"), offsetof(user_regs_struct, regs[30]));
  EXPECT_EQ(register_offset("ax"), std::nullopt);
}

TEST(Instructions, SayWhereTheyLead) {
  EXPECT_EQ(decoded(0xd65f03c0).flow, Flow::kReturn);      // ret
  EXPECT_EQ(decoded(0xd61f0200).flow, Flow::kJump);        // br x16
  EXPECT_EQ(decoded(0xd4000001).flow, Flow::kSystemCall);  // svc 0
  EXPECT_EQ(decoded(0x94000004).flow, Flow::kCall);        // bl .+16
  EXPECT_EQ(decoded(0x94000004).target, 0x1010);
  EXPECT_EQ(decoded(0x54ffffe1).target, 0xffc);  // b.ne .-4
}

TEST(Instructions, OfAnExclusiveAccessTakeNoProbe) {
  EXPECT_TRUE(refuses_probe(bytes_of(uint32_t{0xc85f7c20}), false));   // ldxr x0, [x1]
  EXPECT_FALSE(refuses_probe(bytes_of(uint32_t{0xf9400020}), false));  // ldr x0, [x1]
}

}  // namespace
}  // namespace sonde::arch
