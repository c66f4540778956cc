#pragma once

#include <sporadic/internal/scalar_math.h>
#include <sporadic/ops/elementwise.h>

#include <algorithm>
#include <optional>
#include <string>

namespace sporadic {

struct ElementwiseOperator {
  const PrimitivePtr* primitive;
  Function function;
};

/// The operators that apply one function to broadcast operands, and convert the result.
inline constexpr ElementwiseOperator kElementwiseOperators[] = {
    {&kPrimAdd, Function::kAdd},
    {&kPrimSub, Function::kSub},
    {&kPrimMul, Function::kMul},
    {&kPrimDiv, Function::kDiv},
    {&kPrimDivNoNan, Function::kDivNoNan},
    {&kPrimFloorDiv, Function::kFloorDiv},
    {&kPrimFloorMod, Function::kFloorMod},
    {&kPrimPow, Function::kPow},
    {&kPrimMaximum, Function::kMaximum},
    {&kPrimMinimum, Function::kMinimum},
    {&kPrimEqual, Function::kEqual},
    {&kPrimNotEqual, Function::kNotEqual},
    {&kPrimLess, Function::kLess},
    {&kPrimLessEqual, Function::kLessEqual},
    {&kPrimGreater, Function::kGreater},
    {&kPrimGreaterEqual, Function::kGreaterEqual},
    {&kPrimLogicalAnd, Function::kMinimum},
    {&kPrimLogicalOr, Function::kMaximum},
    {&kPrimLogicalNot, Function::kNot},
    {&kPrimBitwiseAnd, Function::kBitwiseAnd},
    {&kPrimBitwiseOr, Function::kBitwiseOr},
    {&kPrimBitwiseXor, Function::kBitwiseXor},
    {&kPrimNeg, Function::kNeg},
    {&kPrimAbs, Function::kAbs},
    {&kPrimSign, Function::kSign},
    {&kPrimReLU, Function::kReLU},
    {&kPrimFloor, Function::kFloor},
    {&kPrimCeil, Function::kCeil},
    {&kPrimRound, Function::kRound},
    {&kPrimFlushSubnormal, Function::kFlushSubnormal},
    {&kPrimExp, Function::kExp},
    {&kPrimExpm1, Function::kExpm1},
    {&kPrimLog, Function::kLog},
    {&kPrimLog1p, Function::kLog1p},
    {&kPrimSqrt, Function::kSqrt},
    {&kPrimRsqrt, Function::kRsqrt},
    {&kPrimErf, Function::kErf},
    {&kPrimErfc, Function::kErfc},
    {&kPrimSin, Function::kSin},
    {&kPrimCos, Function::kCos},
    {&kPrimTan, Function::kTan},
    {&kPrimAsin, Function::kAsin},
    {&kPrimAcos, Function::kAcos},
    {&kPrimAtan, Function::kAtan},
    {&kPrimSinh, Function::kSinh},
    {&kPrimCosh, Function::kCosh},
    {&kPrimAsinh, Function::kAsinh},
    {&kPrimAcosh, Function::kAcosh},
    {&kPrimAtanh, Function::kAtanh},
    {&kPrimLgamma, Function::kLgamma},
    {&kPrimAtan2, Function::kAtan2},
    {&kPrimTanh, Function::kTanh},
    {&kPrimSigmoid, Function::kSigmoid},
    {&kPrimSoftplus, Function::kSoftplus},
    {&kPrimElu, Function::kElu},
    {&kPrimIsNan, Function::kIsNan},
    {&kPrimIsFinite, Function::kIsFinite},
    {&kPrimLeakyReLU, Function::kLeakyReLU},
    {&kPrimCast, Function::kIdentity},
};

/// The shape that NumPy stretches both to.
Shape BroadcastShapes(const Shape& a, std::string_view a_is, const Shape& b, std::string_view b_is);

/// Null if it is none of those.
inline const ElementwiseOperator* FindElementwise(PrimitivePtr primitive) {
  const auto* const found = std::ranges::find(kElementwiseOperators, primitive,
                                              [](const auto& op) { return *op.primitive; });
  return found == std::end(kElementwiseOperators) ? nullptr : found;
}

/// What a node applies, and the second operand if its attributes give one.
struct AppliedFunction {
  Function function;
  std::optional<double> operand = std::nullopt;
};
/// `listed` is the function of its operator in `kElementwiseOperators`.
SPORADIC_API AppliedFunction FunctionOf(const CNode& node, Function listed);

constexpr bool Divides(Function function) {
  return function == Function::kDiv || function == Function::kFloorDiv ||
         function == Function::kFloorMod;
}
inline constexpr const char* kZeroDivisorMessage =
    "element {} of y is 0, and integers cannot be divided by that";
inline constexpr const char* kNegativeExponentMessage =
    "element {} of y is {}, and integers have no negative powers";

/// What follows "element N of condition is false" when an `Assert` node refuses.
SPORADIC_API std::string AssertionRemark(const CNode& node);

}  // namespace sporadic
