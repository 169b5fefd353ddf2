#pragma once

#include <cstdint>

// Where the C calling convention has put the arguments when a function's first instruction runs.
namespace sonde::arch {

// No member beyond these bytes decides how a value is passed.
extern const uint32_t kLargestInRegisters;

// What the convention needs to know of a type.
struct Passing {
  struct Scalar {
    enum class Kind : uint8_t { kInteger, kFloat, kComplex };
    Kind kind = Kind::kInteger;
    uint32_t offset = 0;
    uint32_t size = 0;
    bool is_base_type = false;  // not a pointer or an enum
    bool is_long_double = false;
  };

  // To be called for each scalar in the type.
  void add(const Scalar& scalar);

  uint32_t size = 0;
  bool is_packed = false;     // a member is not aligned
  bool by_reference = false;  // a C++ object that cannot be copied bit by bit

  // What add() has found.
  uint32_t integer_words = 0;  // a bit for each 8 bytes that hold anything but floating-point numbers
  bool is_empty = true;
  bool needs_memory = false;
  bool is_aligned = false;  // to 16 bytes
  uint32_t float_size = 0;  // of the last floating-point number
};

bool is_returned_in_memory(const Passing& result);
// Whether the result register points to such a result afterwards.
extern const bool kReturnsAddressOfResult;

struct ArgumentPlace {
  enum class Kind : uint8_t {
    kRegister,           // kCallArguments[index]
    kTwoRegisters,       // that one and the next
    kPointerInRegister,  // kCallArguments[index] points to it
    kStack,              // at `index` bytes above the stack pointer
    kPointerOnStack,
    kVectorRegister,
    kNotPassed,
  };
  Kind kind = Kind::kNotPassed;
  uint32_t index = 0;
};

// Hands out registers and stack slots, one parameter after another.
class CallingConvention {
 public:
  explicit CallingConvention(bool is_32_bit) : is_32_bit_(is_32_bit) {}

  // For a function that returns a struct, before its parameters.
  void return_struct(const Passing& result);
  ArgumentPlace next(const Passing& parameter);

 private:
  uint32_t take_stack(uint32_t size, bool is_aligned);

  bool is_32_bit_;
  uint32_t integers_ = 0;
  uint32_t vectors_ = 0;
  uint32_t stack_ = 0;
};

}  // namespace sonde::arch
