#include "mir/mir.h"

namespace sonde::mir {

OpGroup group_of(Op op) {
  switch (op) {
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kMultiply:
    case Op::kDivide:
    case Op::kRemainder:
    case Op::kAnd:
    case Op::kOr:
    case Op::kXor:
    case Op::kShiftLeft:
    case Op::kShiftRight:
    case Op::kShiftRightSigned:
      return OpGroup::kArithmetic;
    case Op::kEqual:
    case Op::kNotEqual:
    case Op::kLess:
    case Op::kLessEqual:
      return OpGroup::kComparison;
    case Op::kAddress:
    case Op::kLoad:
    case Op::kStore:
    case Op::kCopy:
    case Op::kZero:
    case Op::kAtomicAdd:
    case Op::kAtomicOr:
    case Op::kAtomicAnd:
    case Op::kCompareExchange:
      return OpGroup::kAccess;
    case Op::kHelper:
    case Op::kCall:
    case Op::kExternal:
    case Op::kLoop:
    case Op::kEachRow:
      return OpGroup::kCall;
    case Op::kJump:
    case Op::kBranch:
    case Op::kReturn:
      return OpGroup::kTerminator;
    case Op::kConstant:
    case Op::kArgument:
    case Op::kContext:
    case Op::kCpu:
    case Op::kSelect:
    case Op::kExtend:
    case Op::kByteSwap:
    case Op::kOpaque:
    case Op::kScalar:
    case Op::kMap:
      break;
  }
  return OpGroup::kOther;
}

}  // namespace sonde::mir
