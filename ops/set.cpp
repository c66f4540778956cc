#include <sporadic/internal/set_operation.h>

#include <algorithm>

#include "coo/operand.h"
#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

constexpr TypeRule kMember{dtypes::kSigned | DType::kUInt8 | DType::kUInt16 | DType::kString, "T"};
constexpr TypeRule kListed{dtypes::kReal | DType::kString, "T"};

/// In the order of `SetOperation`.
std::vector<std::string> OperationNames() { return {"a-b", "b-a", "intersection", "union"}; }

/// `shape` without the size of its sets.
Shape Groups(Shape shape, std::string_view name) {
  if (!shape.has_rank()) return shape;
  if (shape.rank() < 2) Fail("{} gives rank {}; expected 2 or more", name, shape.rank());
  shape[shape.rank() - 1] = kUnknown;
  return shape;
}

void InferSets(InferContext& context, const Shape& x2, std::string_view x2_is) {
  ParseSetOperation(context.attr<std::string>("set_operation"));
  const Shape shape = MergeShapes(Groups(context.input(0).shape, "x1"), "the groups of x1",
                                  Groups(x2, x2_is), "those of x2");
  AddEntries(context, kUnknown, shape.rank());
  context.AddOutput(2, DimsVector(shape));
}

void InferListDiff(InferContext& context) {
  const DType dtype = DTypeAttr(context, "out_idx", dtypes::kIndex);
  const auto [x, y] = context.inputs<2>();
  if (dtype == DType::kInt32 && x.dim(0) > INT32_MAX) {
    Fail("x has {} elements, too many for an out_idx of int32", x.dim(0));
  }
  const Shape kept{x.dim(0) == 0 || y.dim(0) == 0 ? x.dim(0) : kUnknown};
  context.AddOutput(0, kept);
  context.AddOutput(1, Abstract{dtype, kept});
}

std::vector<AttrDef> SetAttrs(std::string default_operation) {
  return {{"set_operation", AttrType::kString, std::move(default_operation)},
          Flag("validate_indices", true)};
}

}  // namespace

ops::SetOperation ParseSetOperation(std::string_view name) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter;
  };
  const std::vector<std::string> names = OperationNames();
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::equal(name, names[i], {}, lower)) return static_cast<ops::SetOperation>(i);
  }
  Fail("set_operation is {}; expected {}", Excerpt(name), Alternatives(names));
}

GVAR_DEF(PrimitivePtr, kPrimDenseToDenseSetOperation,
         Primitive{
             .name = "DenseToDenseSetOperation",
             .summary = "The difference, intersection or union of the sets along the last dims.",
             .details = "The leading dims are equal. `set_operation` is \"a-b\", \"b-a\", "
                        "\"intersection\" or \"union\", in any letter case. The result is a "
                        "COO tensor with each group's members ascending along its last dim, "
                        "strings by their bytes. `validate_indices` has no effect.",
             .inputs = {{"x1", kMember, {.min = 2}}, {"x2", kMember, {.min = 2}}},
             .outputs = CooOutputs("y", kMember),
             .attrs = SetAttrs("a-b"),
             .infer = [](InferContext& context) {
               InferSets(context, context.input(1).shape, "x2");
             }});

GVAR_DEF(PrimitivePtr, kPrimDenseToSparseSetOperation,
         Primitive{
             .name = "DenseToSparseSetOperation",
             .summary = "DenseToDenseSetOperation, with a COO tensor as the second operand.",
             .details = "`set_operation` must be given. `validate_indices` refuses indices "
                        "that are not canonical; without it every entry counts, in any order.",
             .differences = "TensorFlow drops groups that are out of order.",
             .inputs = Join({{"x1", kMember, {.min = 2}}}, CooInputs("x2", kMember)),
             .outputs = CooOutputs("y", kMember),
             .attrs = SetAttrs(""),
             .infer = [](InferContext& context) {
               InferSets(context, InferCoo(context, 1).shape, "x2_shape");
             }});

GVAR_DEF(PrimitivePtr, kPrimListDiff,
         Primitive{.name = "ListDiff",
                   .summary = "The elements of x that are not in y, and their positions.",
                   .details = "Order and repeats stay. A NaN equals nothing, and -0.0 equals 0.0. "
                              "`out_idx` is \"int32\" or \"int64\".",
                   .differences = "TensorFlow tells the two zeros apart in float16 and bfloat16.",
                   .inputs = {{"x", kListed, Rank(1)}, {"y", kListed, Rank(1)}},
                   .outputs = {{"out", kListed}, {"idx", kIndexType}},
                   .attrs = {{"out_idx", AttrType::kString, "int32"}},
                   .infer = InferListDiff,
                   .gradient = [](GradientContext& context) {
                     const auto [x, y] = context.inputs<2>();
                     context.Add(x, SumAtPositions(context.grad(), context.output(1), x));
                     context.Add(y, ZerosLike(y));
                   }});

namespace ops {

CooValue DenseToDenseSetOperation(ValueLike a, ValueLike b, SetOperation operation,
                                  NodeOptions options) {
  return AsCoo(AddNode(kPrimDenseToDenseSetOperation, {a, b}, std::move(options),
                       {{"set_operation", OperationNames().at(static_cast<size_t>(operation))}}));
}

CooValue DenseToSparseSetOperation(ValueLike a, const CooValue& b, SetOperation operation,
                                   bool validate_indices, NodeOptions options) {
  return AsCoo(AddNode(kPrimDenseToSparseSetOperation, {a, b.indices, b.values, b.dense_shape},
                       std::move(options),
                       {{"set_operation", OperationNames().at(static_cast<size_t>(operation))},
                        {"validate_indices", validate_indices}}));
}

Difference ListDiff(ValueLike x, ValueLike y, DType out_idx, NodeOptions options) {
  const CNode& node =
      AddNode(kPrimListDiff, {x, y}, std::move(options), {{"out_idx", ToString(out_idx)}});
  return {node.output(0), node.output(1)};
}

}  // namespace ops
}  // namespace sporadic
