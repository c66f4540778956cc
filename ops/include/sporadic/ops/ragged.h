#pragma once

#include <sporadic/literal.h>

#include <string>
#include <vector>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimRaggedTensorToTensor;
SPORADIC_API extern const PrimitivePtr kPrimRaggedTensorToSparse;

/// Nested lists. Row r of a level has the next level's rows from `splits[r]` up to `splits[r + 1]`.
struct RaggedValue {
  std::vector<Value> nested_splits;  ///< Outermost first.
  Value values;                      ///< Its slices along dim 0 are the innermost items.
};

struct RowPartition {
  std::string type;
  Value tensor;
};

namespace ops {

/// Pads with `default_value`, and cuts off. `shape` is -1 for the natural one, as is each of its
/// dims.
SPORADIC_API Value RaggedTensorToTensor(const RaggedValue& x, ValueLike shape,
                                        ValueLike default_value, NodeOptions options = {});
/// The same for any mix of "FIRST_DIM_SIZE", "VALUE_ROWIDS" and "ROW_SPLITS" partitions.
SPORADIC_API Value RaggedTensorToTensor(Value values, const std::vector<RowPartition>& partitions,
                                        ValueLike shape, ValueLike default_value,
                                        NodeOptions options = {});
SPORADIC_API CooValue RaggedTensorToSparse(const RaggedValue& x, NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
