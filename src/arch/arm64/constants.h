#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

// x86_64/constants.h says what each of these means.
namespace sonde::arch {

inline constexpr std::string_view kName = "aarch64";

inline constexpr uint16_t kElfMachine = 183;
inline constexpr uint16_t kElfMachineOf32Bits = kElfMachine;  // the kernel has no uprobes for 32-bit programs
inline constexpr uint32_t kIndirectRelocation = 1032;         // R_AARCH64_IRELATIVE
inline constexpr uint32_t kLibraryCacheFlags = 0xa03;

// x0 to x30, sp, pc, pstate, the first x0 of a system call, and its number.
inline constexpr uint32_t kRegisterWords = 36;
inline constexpr uint32_t kInstructionPointer = 256;
inline constexpr uint32_t kStackPointer = 248;
inline constexpr uint32_t kResult = 0;
inline constexpr uint32_t kSecondResult = 8;
inline constexpr uint32_t kSyscallNumber = 280;
inline constexpr std::array<uint32_t, 8> kCallArguments{0, 8, 16, 24, 32, 40, 48, 56};
inline constexpr std::array<uint32_t, 6> kSyscallArguments{272, 8, 16, 24, 32, 40};

inline constexpr uint32_t kMode = 264;
inline constexpr uint64_t kModeMask = 15;
inline constexpr uint64_t kUserMode = 0;
inline constexpr uint64_t kModeMaskOf32Bits = 16;
inline constexpr uint64_t kModeOf32Bits = 16;

// Overflow, carry, zero and negative.
inline constexpr uint32_t kFlags = 264;
inline constexpr std::array<uint32_t, 4> kConditionBits{28, 29, 30, 31};

inline constexpr uint32_t kGoroutine = 224;  // x28
inline constexpr const char* kThreadPointerField = "thread.uw.tp_value";
inline constexpr std::optional<int64_t> kGoroutineFromThreadPointer;
inline constexpr uint64_t kThreadHeaderSize = 4096;
inline constexpr std::array<uint32_t, 16> kGoArguments{0,  8,  16, 24, 32, 40,  48,  56,
                                                       64, 72, 80, 88, 96, 104, 112, 120};
inline constexpr uint32_t kGoVectorRegisters = 16;
inline constexpr uint32_t kGoSavedLink = 8;

inline constexpr uint32_t kDwarfRegisters = 33;
inline constexpr uint32_t kDwarfFramePointer = 29;
inline constexpr uint32_t kDwarfStackPointer = 31;
inline constexpr uint32_t kDwarfReturnAddress = 30;
inline constexpr uint32_t kDwarfProgramCounter = 32;
inline constexpr uint32_t kDwarfFramePointerOf32Bits = kDwarfFramePointer;
inline constexpr uint32_t kDwarfStackPointerOf32Bits = kDwarfStackPointer;

inline constexpr uint32_t kSignalFramePointer = 544;
inline constexpr uint32_t kSignalStackPointer = 560;
inline constexpr uint32_t kSignalInstructionPointer = 568;
inline constexpr uint32_t kSignalLinkRegister = 552;
inline constexpr std::string_view kSignalReturnCode{"\x68\x11\x80\xd2\x01\x00\x00\xd4",
                                                    8};  // mov x8, 139; svc 0
inline constexpr uint32_t kRedZone = 16;  // the convention has none, but Go keeps its frame pointer there

inline constexpr std::string_view kStubExpression;
inline constexpr uint32_t kStubThresholdAt = 0;
inline constexpr uint32_t kStubSize = 16;

inline constexpr uint32_t kCallPushes = 0;
inline constexpr std::optional<uint32_t> kLinkRegister = 240;
inline constexpr uint32_t kLongestInstruction = 4;

inline constexpr uint32_t kSmallestPage = 4096;
inline constexpr uint32_t kUserAddressBits = 48;

inline constexpr const char* kCompatSyscallField = "thread_info.flags";
inline constexpr uint64_t kCompatSyscallBit = 1 << 22;  // TIF_32BIT
inline constexpr std::string_view kSyscallFunctionPrefix = "__arm64_";
inline constexpr std::string_view kFadviseEvent = "fadvise64_64";

inline constexpr bool kCanWatchReadsAlone = true;
inline constexpr bool kKeepsOrderOfStores = false;

inline constexpr std::string_view kKernelFolder = "arm64";
inline constexpr std::array<const char*, 4> kBpfCompilerFlags{"-D__TARGET_ARCH_arm64", "-D__aarch64__",
                                                              "-idirafter", "/usr/include/aarch64-linux-gnu"};

}  // namespace sonde::arch
