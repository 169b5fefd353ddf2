#include "arch/instructions.h"

#include <gtest/gtest.h>

#include <string_view>

namespace sonde::arch {
namespace {

using std::string_view_literals::operator""sv;
using Flow = Instruction::Flow;
using Stack = Instruction::Stack;

Instruction decoded(std::string_view bytes) {
  return decode_instruction(bytes, 0x1000, false).value_or(Instruction{});
}

TEST(Instructions, NewerThanTheDisassemblerHaveTheirLength) {
  for (const std::string_view bytes : {
           "\xc5\xfb\x93\xc0"sv,                      // kmovd %k0, %eax
           "\x62\xf3\x7d\x20\x3f\x47\x01\x00"sv,      // vpcmpeqb 32(%rdi), %ymm16, %k0
           "\x62\xf1\x74\x18\x58\xc2"sv,              // vaddps {rn-sae}, %zmm2, %zmm1, %zmm0
           "\xc5\xf9\x70\x05\x00\x01\x00\x00\x1b"sv,  // vpshufd $27, 256(%rip), %xmm0
           "\xc5\xf8\x77"sv,                          // vzeroupper
           "\xf3\x48\x0f\x1e\xc8"sv,                  // rdsspq %rax
       }) {
    EXPECT_EQ(decoded(bytes).size, bytes.size());
    EXPECT_EQ(decoded(bytes).flow, Flow::kNext);
    EXPECT_FALSE(decode_instruction(bytes.substr(0, bytes.size() - 1), 0, false));
  }
  EXPECT_FALSE(decode_instruction("\x06\xc3", 0, false));
  EXPECT_FALSE(decode_instruction("", 0, false));
}

TEST(Instructions, JumpsSayWhereAndWhen) {
  EXPECT_EQ(decoded("\xf3\xc3").flow, Flow::kReturn);
  EXPECT_EQ(decoded("\xeb\xfe").target, 0x1000);
  EXPECT_EQ(decoded("\xe8\x10\x00\x00\x00"sv).target, 0x1015);
  EXPECT_EQ(decoded("\x74\x02").jump.taken_when, 0xf0f0f0f0);                    // je
  EXPECT_EQ(decoded("\x0f\x8d\x00\x00\x00\x00"sv).jump.taken_when, 0xff0000ff);  // jge
  EXPECT_EQ(decoded("\xff\x25\x10\x00\x00\x00"sv).reference, 0x1016);

  const Jump computed = decoded("\x42\xff\x64\xc8\x10").jump;  // jmp *16(%rax, %r9, 8)
  EXPECT_EQ(computed.base * 8, register_offset("ax"));
  EXPECT_EQ(computed.index * 8, register_offset("r9"));
  EXPECT_EQ(computed.scale, 8);
  EXPECT_EQ(computed.displacement, 16);
  EXPECT_TRUE(computed.is_through_memory);
}

TEST(Instructions, SomeVectorOpcodesAreThoseOfJumps) {
  EXPECT_TRUE(
      looks_like_jump_to_kernel("\x62\xe2\x7d\x28\x7a\xc6", false));   // vpbroadcastb, as memset begins
  EXPECT_TRUE(looks_like_jump_to_kernel("\xc5\xf9\xeb\xc1", false));   // vpor
  EXPECT_FALSE(looks_like_jump_to_kernel("\xc5\xf9\x6e\xc6", false));  // vmovd
  EXPECT_FALSE(looks_like_jump_to_kernel("\xeb\xc1", false));
}

TEST(Instructions, SomeTakeNoProbe) {
  EXPECT_TRUE(refuses_probe("\xf0\x48\xff\x07", false));   // lock incq (%rdi)
  EXPECT_TRUE(refuses_probe("\xcd\x80", true));            // int $0x80
  EXPECT_FALSE(refuses_probe("\x60", true));               // pusha
  EXPECT_FALSE(refuses_probe("\x66\x0f\x6e\xc6", false));  // movd
  EXPECT_FALSE(refuses_probe("\xc5\xf9\x6e\xc6", false));  // vmovd
  EXPECT_TRUE(looks_forbidden_to_kernel("\xc5\xf9\x6e\xc6", false));
  EXPECT_FALSE(looks_forbidden_to_kernel("\xc5\xf9\xdb\xc1", false));  // vpand
}

TEST(Instructions, ASwitchOfStacksIsNotAnEpilogue) {
  EXPECT_EQ(decoded("\x48\x89\xf4").stack, Stack::kReplaced);      // mov %rsi, %rsp
  EXPECT_EQ(decoded("\x48\x8b\x66\x08").stack, Stack::kReplaced);  // mov 8(%rsi), %rsp
  EXPECT_EQ(decoded("\x48\x89\xec").stack, Stack::kOther);         // mov %rbp, %rsp
  EXPECT_EQ(decoded("\x49\x89\xf4").stack, Stack::kOther);         // mov %rsi, %r12
  EXPECT_EQ(possible_stack_switches("\x48\x89\xec\x48\x89\xf4\xc3", false), std::vector<size_t>{3});
}

}  // namespace
}  // namespace sonde::arch
