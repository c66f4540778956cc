#include <sporadic/composite.h>
#include <sporadic/internal/elementwise.h>

#include <numbers>

#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

constexpr TypeRule kEquatable{kRealOrBool | DType::kString, "T"};
constexpr TypeRule kIntegerData{dtypes::kInteger, "T"};

void InferBinary(InferContext& context) {
  const auto [x, y] = context.inputs<2>();
  context.AddOutput(
      0, BroadcastShapes(x.shape, "the shape of " + x.name, y.shape, "that of " + y.name));
}

void InferSelect(InferContext& context) {
  const auto [condition, x, y] = context.inputs<3>();
  context.AddOutput(
      0, BroadcastShapes(condition.shape, "the shape of condition",
                         BroadcastShapes(x.shape, "the shape of x", y.shape, "that of y"),
                         "that of x and y"));
}

void InferCast(InferContext& context) {
  context.AddOutput(0, Abstract{DTypeAttr(context, "dtype", kRealOrBool), context.input(0).shape});
}

Primitive UnaryOn(TypeRule data, std::string name, std::string summary) {
  const bool has_floats = data.allowed.contains(DType::kFloat16);
  return {.name = std::move(name),
          .summary = std::move(summary),
          .details = has_floats ? "Element by element; 16-bit floats are computed in float32."
                                : "Element by element.",
          .inputs = {{"x", data}},
          .outputs = {{"output", data}},
          .infer = InferSameShape};
}

Primitive BinaryOn(TypeRule data, std::string name, std::string summary,
                   std::string_view remark = {}) {
  Primitive binary = UnaryOn(data, std::move(name), std::move(summary));
  binary.details +=
      fmt::format(" x and y are broadcast as in NumPy.{}{}", remark.empty() ? "" : " ", remark);
  binary.inputs.push_back({"y", data});
  binary.infer = InferBinary;
  return binary;
}

Primitive Predicate(Primitive primitive) {
  primitive.outputs[0].type = kBoolType;
  return primitive;
}

Primitive WithAttr(Primitive primitive, AttrDef attr) {
  primitive.attrs.push_back(std::move(attr));
  return primitive;
}

/// `Formula` takes the gradient g of the result y, and x and y, and gives the gradient of x.
template <class Formula>
Primitive WithGradient(Primitive unary, Formula /*formula*/) {
  unary.gradient = [](GradientContext& context) {
    context.Add(context.input(0), Formula()(context.grad(), context.input(0), context.output()));
  };
  return unary;
}

/// `Formula` takes the gradient g of the result z, and x, y and z, and gives those of x and y.
template <class Formula>
Primitive WithGradients(Primitive binary, Formula /*formula*/) {
  binary.gradient = [](GradientContext& context) {
    const auto [x, y] = context.inputs<2>();
    const auto [for_x, for_y] = Formula()(context.grad(), x, y, context.output());
    AddBroadcast(context, x, for_x);
    AddBroadcast(context, y, for_y);
  };
  return binary;
}

/// For a function that is level between its steps.
Primitive WithZeroGradient(Primitive primitive) {
  return WithRule(std::move(primitive), [](GradientContext& context) {
    for (const Argument& input : context.node().inputs) context.Add(input[0], ZerosLike(input[0]));
  });
}

std::pair<Value, Value> Chosen(Value is_x, Value g) { return {Where(is_x, g), Unless(is_x, g)}; }

/// They are 0 where a base of 0 or less would make the formulas NaN.
std::pair<Value, Value> PowerGradients(Value g, Value x, Value y, Value z) {
  return {Unless(ops::LogicalAnd(IsZero(x), IsZero(y)), g * y * ops::Pow(x, y - 1)),
          Where(IsPositive(x), g * z * ops::Log(x))};
}

Value ErfGradient(Value g, Value x) { return 2 * std::numbers::inv_sqrtpi * ops::Exp(-x * x) * g; }

/// The derivative of `Lgamma`: an asymptotic series, ten steps beyond x or its mirror image.
Value Digamma(Value given) {
  const Value x = Converted(given, DType::kFloat64);
  const Value is_mirrored = x < 0.5;
  Value z = ops::Select(is_mirrored, 1 - x, x);
  const Value angle = std::numbers::pi * ops::Select(is_mirrored, x, 0.25);
  Value sum = Where(is_mirrored, -std::numbers::pi / ops::Tan(angle));
  for (int step = 0; step < 10; ++step, z += 1) sum -= 1 / z;
  const Value w = 1 / (z * z);
  sum += ops::Log(z) - 0.5 / z -
         w * (1. / 12 - w * (1. / 120 - w * (1. / 252 - w * (1. / 240 - w * (1. / 132)))));
  return Converted(sum, given.abstract().dtype);
}

Primitive ArcTangentOfTwo() {
  Primitive angle = BinaryOn(kFloatData, "Atan2", "The angle of the point (x, y), from -pi to pi.");
  std::swap(angle.inputs[0], angle.inputs[1]);
  return WithGradients(std::move(angle), [](Value g, Value y, Value x, Value) {
    const Value wide_x = Unnarrowed(x);
    const Value wide_y = Unnarrowed(y);
    const Value share = ops::DivNoNan(Unnarrowed(g), wide_x * wide_x + wide_y * wide_y);
    return std::pair(share * wide_x, -share * wide_y);
  });
}

/// `Formula` takes x and a count of bits that is less than its width.
template <class Formula>
Primitive Shift(std::string name, std::string summary, Formula /*formula*/) {
  Primitive shift = BinaryOn(kIntegerData, std::move(name), std::move(summary),
                             "y is clamped to the range from 0 to one less than the bits of x.");
  shift.expand = [](ExpandContext& context) {
    const auto [x, y] = context.inputs<2>();
    const int64_t bits = 8 * SizeOf(x.abstract().dtype);
    context.AddOutput(0, Formula()(x, ops::Minimum(ops::ReLU(y), bits - 1)));
  };
  return shift;
}

/// In two steps, as the highest power of 2 does not fit a signed dtype.
Value Halved(Value x, Value times) {
  const Value some = times / 2;
  return ops::FloorDiv(ops::FloorDiv(x, ops::Pow(2, some)), ops::Pow(2, times - some));
}

void EigenLogGradient(GradientContext& context) {
  const Value x = context.input(0);
  const bool plus_one = context.attr<bool>("plus_one");
  context.Add(x, context.grad() / (plus_one ? x + 1 : x));
}

void LeakyReLUGradient(GradientContext& context) {
  const Value x = context.input(0);
  const Value g = context.grad();
  context.Add(x, ops::Select(IsPositive(x), g, context.attr<double>("alpha") * g));
}

void SelectGradient(GradientContext& context) {
  const auto [condition, x, y] = context.inputs<3>();
  const auto [for_x, for_y] = Chosen(condition, context.grad());
  AddBroadcast(context, x, for_x);
  AddBroadcast(context, y, for_y);
}

constexpr const char* kTiesGoToX = "In a tie, x gets the gradient.";
constexpr const char* kRefusesZero = "An integer divisor of 0 is refused.";

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimAdd,
         WithGradients(BinaryOn(kRealData, "Add", "x + y."),
                       [](Value g, Value, Value, Value) { return std::pair(g, g); }));
GVAR_DEF(PrimitivePtr, kPrimSub,
         WithGradients(BinaryOn(kRealData, "Sub", "x - y."),
                       [](Value g, Value, Value, Value) { return std::pair(g, -g); }));
GVAR_DEF(PrimitivePtr, kPrimMul,
         WithGradients(BinaryOn(kRealData, "Mul", "x * y."),
                       [](Value g, Value x, Value y, Value) { return std::pair(g * y, g * x); }));
GVAR_DEF(PrimitivePtr, kPrimDiv,
         WithGradients(
             BinaryOn(kRealData, "Div", "x / y; for integers, rounded toward 0.", kRefusesZero),
             [](Value g, Value, Value y, Value z) { return std::pair(g / y, -(g / y) * z); }));
GVAR_DEF(PrimitivePtr, kPrimDivNoNan,
         WithGradients(BinaryOn(kFloatData, "DivNoNan", "x / y, or 0 where y is 0."),
                       [](Value g, Value, Value y, Value z) {
                         const Value for_x = ops::DivNoNan(g, y);
                         return std::pair(for_x, -for_x * z);
                       }));
GVAR_DEF(PrimitivePtr, kPrimFloorDiv,
         WithZeroGradient(BinaryOn(kRealData, "FloorDiv", "x / y, rounded down.", kRefusesZero)));
GVAR_DEF(PrimitivePtr, kPrimFloorMod,
         WithGradients(BinaryOn(kRealData, "FloorMod",
                                "The remainder of x / y, with the sign of y.", kRefusesZero),
                       [](Value g, Value x, Value y, Value) {
                         return std::pair(g, -g * ops::FloorDiv(x, y));
                       }));
GVAR_DEF(PrimitivePtr, kPrimPow,
         WithGradients(BinaryOn(kRealData, "Pow", "x to the power y.",
                                "A negative integer exponent is refused."),
                       [](Value g, Value x, Value y, Value z) {
                         return PowerGradients(g, x, y, z);
                       }));
GVAR_DEF(PrimitivePtr, kPrimMaximum,
         WithGradients(
             BinaryOn(kRealData, "Maximum", "The larger of x and y; NaN if either is.", kTiesGoToX),
             [](Value g, Value x, Value y, Value) { return Chosen(ops::GreaterEqual(x, y), g); }));
GVAR_DEF(PrimitivePtr, kPrimMinimum,
         WithGradients(BinaryOn(kRealData, "Minimum", "The smaller of x and y; NaN if either is.",
                                kTiesGoToX),
                       [](Value g, Value x, Value y, Value) {
                         return Chosen(ops::LessEqual(x, y), g);
                       }));

GVAR_DEF(PrimitivePtr, kPrimEqual, Predicate(BinaryOn(kEquatable, "Equal", "x == y.")));
GVAR_DEF(PrimitivePtr, kPrimNotEqual, Predicate(BinaryOn(kEquatable, "NotEqual", "x != y.")));
GVAR_DEF(PrimitivePtr, kPrimLess, Predicate(BinaryOn(kRealData, "Less", "x < y.")));
GVAR_DEF(PrimitivePtr, kPrimLessEqual, Predicate(BinaryOn(kRealData, "LessEqual", "x <= y.")));
GVAR_DEF(PrimitivePtr, kPrimGreater, Predicate(BinaryOn(kRealData, "Greater", "x > y.")));
GVAR_DEF(PrimitivePtr, kPrimGreaterEqual,
         Predicate(BinaryOn(kRealData, "GreaterEqual", "x >= y.")));
GVAR_DEF(PrimitivePtr, kPrimIsNan, Predicate(UnaryOn(kFloatData, "IsNan", "Whether x is NaN.")));
GVAR_DEF(PrimitivePtr, kPrimIsFinite,
         Predicate(UnaryOn(kFloatData, "IsFinite", "Whether x is neither infinite nor NaN.")));

GVAR_DEF(PrimitivePtr, kPrimLogicalAnd, BinaryOn(kBoolType, "LogicalAnd", "x and y."));
GVAR_DEF(PrimitivePtr, kPrimLogicalOr, BinaryOn(kBoolType, "LogicalOr", "x or y."));
GVAR_DEF(PrimitivePtr, kPrimLogicalNot, UnaryOn(kBoolType, "LogicalNot", "Not x."));

GVAR_DEF(PrimitivePtr, kPrimBitwiseAnd,
         BinaryOn(kIntegerData, "BitwiseAnd", "The bits that are set in both x and y."));
GVAR_DEF(PrimitivePtr, kPrimBitwiseOr,
         BinaryOn(kIntegerData, "BitwiseOr", "The bits that are set in x or y."));
GVAR_DEF(PrimitivePtr, kPrimBitwiseXor,
         BinaryOn(kIntegerData, "BitwiseXor", "The bits in which x and y differ."));
GVAR_DEF(PrimitivePtr, kPrimLeftShift,
         Shift("LeftShift", "x << y.", [](Value x, Value bits) { return x * ops::Pow(2, bits); }));
GVAR_DEF(PrimitivePtr, kPrimRightShift,
         Shift("RightShift", "x >> y, which keeps the sign.",
               [](Value x, Value bits) { return Halved(x, bits); }));

GVAR_DEF(PrimitivePtr, kPrimNeg,
         WithGradient(UnaryOn(kRealData, "Neg", "-x."), [](Value g, Value, Value) { return -g; }));
GVAR_DEF(PrimitivePtr, kPrimAbs,
         WithGradient(UnaryOn(kRealData, "Abs", "The magnitude of x."),
                      [](Value g, Value x, Value) { return g * ops::Sign(x); }));
GVAR_DEF(PrimitivePtr, kPrimSign,
         WithZeroGradient(UnaryOn(kRealData, "Sign",
                                  "-1, 0 or 1, by the sign of x; NaN for NaN.")));
GVAR_DEF(PrimitivePtr, kPrimFloor,
         WithZeroGradient(UnaryOn(kFloatData, "Floor", "x, rounded down.")));
GVAR_DEF(PrimitivePtr, kPrimCeil, WithZeroGradient(UnaryOn(kFloatData, "Ceil", "x, rounded up.")));
GVAR_DEF(PrimitivePtr, kPrimRound,
         WithZeroGradient(UnaryOn(kFloatData, "Round",
                                  "The whole number nearest to x; of two, the even one.")));
GVAR_DEF(
    PrimitivePtr, kPrimFlushSubnormal,
    WithGradient(UnaryOn(kFloatData, "FlushSubnormal",
                         "x, or a 0 of its sign where it is subnormal; float16 is left as it is."),
                 [](Value g, Value, Value) { return g; }));
GVAR_DEF(PrimitivePtr, kPrimExp,
         WithGradient(UnaryOn(kFloatData, "Exp", "e to the power x."),
                      [](Value g, Value, Value y) { return g * y; }));
GVAR_DEF(PrimitivePtr, kPrimExpm1,
         WithGradient(UnaryOn(kFloatData, "Expm1", "exp(x) - 1, accurate near 0."),
                      [](Value g, Value x, Value) { return g * ops::Exp(x); }));
GVAR_DEF(PrimitivePtr, kPrimLog,
         WithGradient(UnaryOn(kFloatData, "Log", "The natural logarithm of x."),
                      [](Value g, Value x, Value) { return g / x; }));
GVAR_DEF(PrimitivePtr, kPrimLog1p,
         WithGradient(UnaryOn(kFloatData, "Log1p", "log(1 + x), accurate near 0."),
                      [](Value g, Value x, Value) { return g / (x + 1); }));
GVAR_DEF(PrimitivePtr, kPrimEigenLog,
         Primitive{.name = "EigenLog",
                   .summary = "log(x), or log(1 + x), with the last bit that TensorFlow gives.",
                   .details = "The importer uses it so that a logarithm near a bucket's boundary "
                              "falls in the same bucket as in TensorFlow. As on "
                              "x86-64 there, the elements that fill whole vectors of 32 bytes get "
                              "Eigen's approximation and the rest the C library's, so the last "
                              "bit depends on the position. A subnormal x counts as 0 in log(x). "
                              "With `plus_one`, all of float64 gets the C library's.",
                   .inputs = {{"x", {kWorkingFloats, "T"}}},
                   .outputs = {{"output", {kWorkingFloats, "T"}}},
                   .attrs = {Flag("plus_one")},
                   .infer = InferSameShape,
                   .gradient = EigenLogGradient});
GVAR_DEF(PrimitivePtr, kPrimSqrt,
         WithGradient(UnaryOn(kFloatData, "Sqrt", "The square root of x."),
                      [](Value g, Value, Value y) { return 0.5 * g / y; }));
GVAR_DEF(PrimitivePtr, kPrimRsqrt,
         WithGradient(UnaryOn(kFloatData, "Rsqrt", "1 / sqrt(x)."),
                      [](Value g, Value, Value y) { return -0.5 * g * y * y * y; }));
GVAR_DEF(PrimitivePtr, kPrimErf,
         WithGradient(UnaryOn(kFloatData, "Erf", "The error function of x."),
                      [](Value g, Value x, Value) { return ErfGradient(g, x); }));
GVAR_DEF(PrimitivePtr, kPrimErfc,
         WithGradient(UnaryOn(kFloatData, "Erfc", "1 - erf(x), accurate for a large x."),
                      [](Value g, Value x, Value) { return ErfGradient(-g, x); }));

GVAR_DEF(PrimitivePtr, kPrimSin,
         WithGradient(UnaryOn(kFloatData, "Sin", "The sine of x."),
                      [](Value g, Value x, Value) { return g * ops::Cos(x); }));
GVAR_DEF(PrimitivePtr, kPrimCos,
         WithGradient(UnaryOn(kFloatData, "Cos", "The cosine of x."),
                      [](Value g, Value x, Value) { return -g * ops::Sin(x); }));
GVAR_DEF(PrimitivePtr, kPrimTan,
         WithGradient(UnaryOn(kFloatData, "Tan", "The tangent of x."),
                      [](Value g, Value, Value y) { return g * (1 + y * y); }));
GVAR_DEF(PrimitivePtr, kPrimAsin,
         WithGradient(UnaryOn(kFloatData, "Asin", "The inverse sine of x."),
                      [](Value g, Value x, Value) { return g * ops::Rsqrt((1 - x) * (1 + x)); }));
GVAR_DEF(PrimitivePtr, kPrimAcos,
         WithGradient(UnaryOn(kFloatData, "Acos", "The inverse cosine of x."),
                      [](Value g, Value x, Value) { return -g * ops::Rsqrt((1 - x) * (1 + x)); }));
GVAR_DEF(PrimitivePtr, kPrimAtan,
         WithGradient(UnaryOn(kFloatData, "Atan", "The inverse tangent of x."),
                      [](Value g, Value x, Value) { return g / (1 + x * x); }));
GVAR_DEF(PrimitivePtr, kPrimSinh,
         WithGradient(UnaryOn(kFloatData, "Sinh", "The hyperbolic sine of x."),
                      [](Value g, Value x, Value) { return g * ops::Cosh(x); }));
GVAR_DEF(PrimitivePtr, kPrimCosh,
         WithGradient(UnaryOn(kFloatData, "Cosh", "The hyperbolic cosine of x."),
                      [](Value g, Value x, Value) { return g * ops::Sinh(x); }));
GVAR_DEF(PrimitivePtr, kPrimAsinh,
         WithGradient(UnaryOn(kFloatData, "Asinh", "The inverse hyperbolic sine of x."),
                      [](Value g, Value, Value y) { return g / ops::Cosh(y); }));
GVAR_DEF(PrimitivePtr, kPrimAcosh,
         WithGradient(UnaryOn(kFloatData, "Acosh", "The inverse hyperbolic cosine of x."),
                      [](Value g, Value, Value y) { return g / ops::Sinh(y); }));
GVAR_DEF(PrimitivePtr, kPrimAtanh,
         WithGradient(UnaryOn(kFloatData, "Atanh", "The inverse hyperbolic tangent of x."),
                      [](Value g, Value x, Value) { return g / ((1 - x) * (1 + x)); }));
GVAR_DEF(PrimitivePtr, kPrimLgamma,
         WithGradient(UnaryOn(kFloatData, "Lgamma",
                              "The logarithm of the magnitude of the gamma function of x."),
                      [](Value g, Value x, Value) { return g * Digamma(x); }));
GVAR_DEF(PrimitivePtr, kPrimAtan2, ArcTangentOfTwo());

GVAR_DEF(PrimitivePtr, kPrimReLU,
         WithGradient(UnaryOn(kRealData, "ReLU", "x, or 0 where it is negative."),
                      [](Value g, Value, Value y) { return Where(IsPositive(y), g); }));
GVAR_DEF(PrimitivePtr, kPrimLeakyReLU,
         WithRule(WithAttr(UnaryOn(kFloatData, "LeakyReLU",
                                   "x, or alpha * x where it is negative."),
                           {"alpha", AttrType::kFloat, 0.2}),
                  LeakyReLUGradient));
GVAR_DEF(PrimitivePtr, kPrimElu,
         WithGradient(UnaryOn(kFloatData, "Elu", "x, or exp(x) - 1 where it is negative."),
                      [](Value g, Value, Value y) {
                        return ops::Select(IsPositive(y), g, (y + 1) * g);
                      }));
GVAR_DEF(PrimitivePtr, kPrimTanh,
         WithGradient(UnaryOn(kFloatData, "Tanh", "The hyperbolic tangent of x."),
                      [](Value g, Value, Value y) { return (1 - y * y) * g; }));
GVAR_DEF(PrimitivePtr, kPrimSigmoid,
         WithGradient(UnaryOn(kFloatData, "Sigmoid", "1 / (1 + exp(-x))."),
                      [](Value g, Value, Value y) { return (1 - y) * y * g; }));
GVAR_DEF(PrimitivePtr, kPrimSoftplus,
         WithGradient(UnaryOn(kFloatData, "Softplus", "log(1 + exp(x))."),
                      [](Value g, Value x, Value) { return ops::Sigmoid(x) * g; }));

GVAR_DEF(PrimitivePtr, kPrimSelect,
         Primitive{.name = "Select",
                   .summary = "x where condition holds, and y elsewhere.",
                   .details = "All three are broadcast, as by TensorFlow's SelectV2.",
                   .inputs = {{"condition", kBoolType}, {"x", kAnyData}, {"y", kAnyData}},
                   .outputs = {{"output", kAnyData}},
                   .infer = InferSelect,
                   .gradient = SelectGradient});

GVAR_DEF(PrimitivePtr, kPrimCast,
         Primitive{
             .name = "Cast",
             .summary = "x as another dtype.",
             .details = "A cast to a narrower integer wraps around. A cast from a float to an "
                        "integer rounds toward 0. A cast to bool gives true for any value but 0. "
                        "With `saturate`, a float outside an "
                        "integer's range gives the nearest integer, and NaN gives 0. Without it "
                        "both give the lowest integer, as x86-64 does for int32 and int64.",
             .differences = "TensorFlow leaves NaN and floats out of range to the processor.",
             .inputs = {{"x", {kRealOrBool}}},
             .outputs = {{"output", {kRealOrBool}}},
             .attrs = {{"dtype", AttrType::kString}, {"saturate", AttrType::kBool, true}},
             .infer = InferCast,
             .gradient = [](GradientContext& context) {
               context.Add(context.input(0), context.grad());
             }});

GVAR_DEF(PrimitivePtr, kPrimAssert,
         Primitive{
             .name = "Assert",
             .summary = "Gives x, or fails the run if any element of condition is false.",
             .details = "The refusal quotes `message`. Like any check, it runs only if an output "
                        "depends on its result.",
             .differences = "TensorFlow's is stateful and has no result. That would keep the runs "
                            "of a session from overlapping.",
             .inputs = {{"condition", kBoolType}, {"x", kAnyData}},
             .outputs = {{"output", kAnyData}},
             .attrs = {{"message", AttrType::kString, ""}},
             .infer = [](InferContext& context) { context.AddOutput(0, context.input(1).shape); },
             .gradient =
                 [](GradientContext& context) { context.Add(context.input(1), context.grad()); }});

AppliedFunction FunctionOf(const CNode& node, Function listed) {
  if (listed == Function::kLeakyReLU) return {listed, std::get<double>(node.attrs.at("alpha"))};
  const DType from = node.inputs[0][0].abstract().dtype;
  const DType to = node.outputs[0][0].dtype;
  if (node.primitive != kPrimCast || std::get<bool>(node.attrs.at("saturate")) ||
      !dtypes::kFloat.contains(from) || !dtypes::kInteger.contains(to)) {
    return {listed};
  }
  // What is not below this power of two becomes its negative, which saturates to the lowest.
  const int bits = 8 * static_cast<int>(SizeOf(to)) - (dtypes::kSigned.contains(to) ? 1 : 0);
  return {Function::kBelowOrLowest, std::ldexp(1.0, bits)};
}

std::string AssertionRemark(const CNode& node) {
  const auto& message = std::get<std::string>(node.attrs.at("message"));
  return message.empty() ? "" : ": " + Quote(message);
}

namespace ops {

Value Unary::operator()(Value x, NodeOptions options) const {
  return Call(*primitive, {x}, std::move(options));
}

Value Binary::operator()(ValueLike x, ValueLike y, NodeOptions options) const {
  return Call(*primitive, {x, y}, std::move(options));
}

Value LeakyReLU(Value x, double alpha, NodeOptions options) {
  return Call(kPrimLeakyReLU, {x}, std::move(options), {{"alpha", alpha}});
}

Value Select(ValueLike condition, ValueLike x, ValueLike y, NodeOptions options) {
  return Call(kPrimSelect, {condition, x, y}, std::move(options));
}

Value Cast(Value x, DType dtype, NodeOptions options) {
  return Call(kPrimCast, {x}, std::move(options), {{"dtype", ToString(dtype)}});
}

Value Assert(ValueLike condition, ValueLike x, std::string message, NodeOptions options) {
  return Call(kPrimAssert, {condition, x}, std::move(options), {{"message", std::move(message)}});
}

}  // namespace ops
}  // namespace sporadic
