#include <sporadic/ops/ragged.h>

#include <algorithm>

#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

InputDef RaggedValues(std::string group, std::string name) {
  return PartOf(std::move(group), GroupKind::kRagged, "values",
                InputDef{std::move(name), kAnyData, {.min = 1}});
}

/// A list with a tensor for each level.
InputDef RaggedLevels(std::string group, std::string name, RankRange rank) {
  return PartOf(std::move(group), GroupKind::kRagged, "row_splits",
                ListOf(InputDef{std::move(name), kSharedIndexType, rank}));
}

/// The longest row of a level that is a constant. One that is not valid is left to the kernel.
int64_t WidthOf(const Operand& partition, bool is_row_ids) {
  const Tensor& elements = partition.value;
  if (!elements.defined()) return kUnknown;
  int64_t width = 0;
  for (int64_t i = 0, previous = 0, row_start = 0; i < elements.size();
       previous = elements.integer(i++)) {
    if (elements.integer(i) < previous) return kUnknown;
    if (elements.integer(i) > previous) row_start = i;
    width = std::max(width, is_row_ids ? i + 1 - row_start : elements.integer(i) - previous);
  }
  return width;
}

/// Returns the outer dims of the natural shape: the outermost rows and the width of each level.
Shape InferPartitions(const InferContext& context) {
  const auto& types = context.attr<std::vector<std::string>>("row_partition_types");
  const std::vector<Operand>& tensors = context.list(3);
  MergeDims(std::ssize(types), "the number of row_partition_types", std::ssize(tensors),
            "that of row_partition_tensors");
  Shape outer;
  int64_t items = kUnknown;  // Of the level before.
  for (size_t k = 0; k < types.size(); ++k) {
    const Operand& tensor = tensors[k];
    const bool is_size = types[k] == "FIRST_DIM_SIZE";
    const bool is_row_ids = types[k] == "VALUE_ROWIDS";
    if (!is_size && !is_row_ids && types[k] != "ROW_SPLITS") {
      FailUnknown("row partition type", types[k], {"FIRST_DIM_SIZE", "ROW_SPLITS", "VALUE_ROWIDS"});
    }
    if (is_size && k > 0) Fail("FIRST_DIM_SIZE can only come first in row_partition_types");
    if (is_row_ids && k == 0) Fail("VALUE_ROWIDS cannot come first in row_partition_types");
    if (tensor.shape.rank() == (is_size ? 1 : 0)) {
      Fail("{} has shape {}; expected {} for {}", tensor.name, tensor.shape, Rank(is_size ? 0 : 1),
           types[k]);
    }
    if (is_size) {
      items = tensor.AsSize();
      continue;
    }
    if (!is_row_ids) {
      items = MergeDims(RowsOf(tensor), "the rows of " + tensor.name, items, "the items before it");
    }
    if (outer.rank() == 0) outer.push_back(items);
    outer.push_back(WidthOf(tensor, is_row_ids));
    items = is_row_ids ? tensor.dim(0) : kUnknown;
  }
  if (outer.rank() == 0) Fail("row_partition_types has no ROW_SPLITS or VALUE_ROWIDS");
  MergeDims(items, "the length of the last row ids", context.input(1).dim(0), "dim 0 of values");
  return outer;
}

void InferToTensor(InferContext& context) {
  const auto [shape, values, default_value] = context.inputs<3>();
  const Shape outer = InferPartitions(context);
  const int64_t levels = outer.rank() - 1;
  if (values.shape.has_rank()) {
    ExpectBroadcastsTo(default_value, DimsOf(values.shape, 1, values.shape.rank()),
                       "the inner dims of values");
  }
  Shape result = WithTrailingDims(outer, values.shape, 1);
  if (shape.shape.rank() == 0) {
    if (shape.value.defined() && shape.value.integer(0) != -1) {
      Fail("shape = {}; expected -1, or a vector", shape.value.integer(0));
    }
    return context.AddOutput(0, result);
  }

  result = WithRank(result, MergeDims(shape.dim(0), "the length of shape", result.rank(),
                                      "the levels plus the rank of values"));
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    if (!shape.value.defined()) {
      if (axis <= levels) result[axis] = kUnknown;
      continue;
    }
    const int64_t dim = shape.value.integer(axis);
    if (dim < -1) Fail("shape[{}] = {} is below -1", axis, dim);
    if (dim == -1) continue;
    if (axis > levels) MergeDims(dim, "an inner dim of shape", result[axis], "that of values");
    result[axis] = dim;
  }
  context.AddOutput(0, result);
}

void InferToSparse(InferContext& context) {
  const std::vector<Operand>& splits = context.list(0);
  const Operand& values = context.input(1);
  if (splits.empty()) Fail("rt_nested_splits is empty; expected one tensor for each level");
  Shape outer{RowsOf(splits[0])};
  for (const Operand& level : splits)
    outer.push_back(RowsOf(level) == 0 ? 0 : WidthOf(level, false));
  const Shape shape = WithTrailingDims(outer, values.shape, 1);
  context.AddOutput(0, Shape{ElementCount(values.shape), shape.rank()});
  context.AddOutput(1, Shape{ElementCount(values.shape)});
  context.AddOutput(2, DimsVector(shape));
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimRaggedTensorToTensor,
    Primitive{
        .name = "RaggedTensorToTensor",
        .summary = "A ragged tensor as a dense one, padded with a default and cut to a shape.",
        .details =
            "`row_partition_types` says what each partition tensor is: \"ROW_SPLITS\", "
            "\"VALUE_ROWIDS\" (the sorted row of each item; never first) or \"FIRST_DIM_SIZE\" "
            "(the number of outermost rows; only first). `shape` is -1 for the natural shape, "
            "or a vector in which -1 takes the natural size; inner dims cannot change. "
            "`default_value` is broadcast to the inner dims, as in NumPy.",
        .differences = "MindSpore does not mix the two kinds of level. TensorFlow lets some "
                       "mismatched partitions through, and refuses some valid defaults.",
        .inputs = {ShapeInput("shape", kIndexType, {.max = 1}),
                   RaggedValues("rt", "values"),
                   {"default_value", kAnyData},
                   RaggedLevels("rt", "row_partition_tensors", {.max = 1})},
        .outputs = {{"result", kAnyData}},
        .attrs = {{"row_partition_types", AttrType::kStrings}},
        .infer = InferToTensor,
        .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimRaggedTensorToSparse,
         Primitive{.name = "RaggedTensorToSparse",
                   .summary = "A ragged tensor as a canonical COO tensor of its natural shape.",
                   .details = "Each element of the values is an entry, zero or not.",
                   .differences = "MindSpore's `Tsplits` follows from the input.",
                   .inputs = {RaggedLevels("rt", "rt_nested_splits", Rank(1)),
                              RaggedValues("rt", "rt_dense_values")},
                   .outputs = CooParts<OutputDef>("sparse", {{"sparse_indices", kInt64Type},
                                                             {"sparse_values", kAnyData},
                                                             ShapeOutput("sparse_dense_shape")}),
                   .infer = InferToSparse,
                   .gradient = [](GradientContext& context) {
                     const Value values = context.input(1);
                     context.Add(values, ShapedLike(context.grad(1), values));
                   }});

namespace ops {

Value RaggedTensorToTensor(Value values, const std::vector<RowPartition>& partitions,
                           ValueLike shape, ValueLike default_value, NodeOptions options) {
  Argument tensors;
  for (const RowPartition& partition : partitions) tensors.push_back(partition.tensor);
  return Call(kPrimRaggedTensorToTensor, {shape, values, default_value, tensors},
              std::move(options),
              {{"row_partition_types", NamesOf(partitions, &RowPartition::type)}});
}

Value RaggedTensorToTensor(const RaggedValue& x, ValueLike shape, ValueLike default_value,
                           NodeOptions options) {
  return Call(
      kPrimRaggedTensorToTensor, {shape, x.values, default_value, x.nested_splits},
      std::move(options),
      {{"row_partition_types", std::vector<std::string>(x.nested_splits.size(), "ROW_SPLITS")}});
}

CooValue RaggedTensorToSparse(const RaggedValue& x, NodeOptions options) {
  return AsCoo(AddNode(kPrimRaggedTensorToSparse, {x.nested_splits, x.values}, std::move(options)));
}

}  // namespace ops
}  // namespace sporadic
