#pragma once

#include <sporadic/ops/coo.h>

#include "definition.h"

namespace sporadic {

/// The three inputs of a COO tensor, which is called "x".
inline std::vector<InputDef> CooInputs(std::string indices, std::string values, std::string shape,
                                       TypeRule data, TypeRule index = kInt64Type) {
  return CooParts("x", {{std::move(indices), index, Rank(2)},
                        {std::move(values), data, Rank(1)},
                        ShapeInput(std::move(shape), index)});
}

/// Those of the tensor PREFIX: PREFIX_indices, PREFIX_values and PREFIX_shape.
inline std::vector<InputDef> CooInputs(const std::string& prefix, TypeRule data,
                                       TypeRule index = kInt64Type) {
  return CooParts(
      prefix, CooInputs(prefix + "_indices", prefix + "_values", prefix + "_shape", data, index));
}

/// The same as outputs.
inline std::vector<OutputDef> CooOutputs(const std::string& prefix, TypeRule data) {
  return CooParts<OutputDef>(prefix, {{prefix + "_indices", kInt64Type},
                                      {prefix + "_values", data},
                                      ShapeOutput(prefix + "_shape")});
}

/// Without the shape, for a result that keeps that of the input `group`.
inline std::vector<OutputDef> EntryOutputs(const std::string& group, const std::string& prefix,
                                           TypeRule data) {
  std::vector<OutputDef> outputs = CooOutputs(prefix, data);
  outputs.pop_back();
  return CooParts(group, std::move(outputs));
}

struct CooDims {
  int64_t entries;
  int64_t rank;
  Shape shape;
};

/// Checks that the parts of a COO tensor go together.
inline CooDims InferCoo(const Operand& indices, const Operand& values, const Operand& shape) {
  const int64_t entries = MergeAxes(indices, 0, values, 0);
  const int64_t rank = MergeAxes(indices, 1, shape, 0);
  if (rank == 0) {
    Fail("{} has shape {} and {} has {}; a sparse tensor needs rank 1 or more", indices.name,
         indices.shape, shape.name, shape.shape);
  }
  return {entries, rank, WithRank(shape.AsShape(), rank)};
}

inline CooDims InferCoo(const InferContext& context, size_t first = 0) {
  return InferCoo(context.input(first), context.input(first + 1), context.input(first + 2));
}

/// As `InferCoo`, for rank 2.
inline CooDims InferCooMatrix(const Operand& indices, const Operand& values, const Operand& shape) {
  CooDims matrix = InferCoo(indices, values, shape);
  MergeDims(matrix.rank, "the length of " + shape.name, 2, "the rank of a matrix");
  return {matrix.entries, 2, WithRank(matrix.shape, 2)};
}

/// Gives the indices and the values, which are the first two outputs.
inline void AddEntries(InferContext& context, int64_t entries, int64_t rank) {
  context.AddOutput(0, Shape{entries, rank});
  context.AddOutput(1, Shape{entries});
}

/// The indices, the values and the shapes of `tensors`, as three list arguments.
inline std::vector<ArgumentLike> CooLists(const std::vector<CooValue>& tensors) {
  std::vector<ArgumentLike> lists(3);
  for (const CooValue& tensor : tensors) {
    lists[0].push_back(tensor.indices);
    lists[1].push_back(tensor.values);
    lists[2].push_back(tensor.dense_shape);
  }
  return lists;
}

}  // namespace sporadic
