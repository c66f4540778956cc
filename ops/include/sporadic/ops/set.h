#pragma once

#include <sporadic/literal.h>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimDenseToDenseSetOperation;
SPORADIC_API extern const PrimitivePtr kPrimDenseToSparseSetOperation;
SPORADIC_API extern const PrimitivePtr kPrimListDiff;

namespace ops {

enum class SetOperation : uint8_t { kAMinusB, kBMinusA, kIntersection, kUnion };

/// The last dim of each operand holds a set, and that of the result has its members, ascending.
SPORADIC_API CooValue DenseToDenseSetOperation(ValueLike a, ValueLike b, SetOperation operation,
                                               NodeOptions options = {});
SPORADIC_API CooValue DenseToSparseSetOperation(ValueLike a, const CooValue& b,
                                                SetOperation operation,
                                                bool validate_indices = true,
                                                NodeOptions options = {});

struct Difference {
  Value out;
  Value idx;
};
/// The elements of `x` that are not in `y`, and their positions.
SPORADIC_API Difference ListDiff(ValueLike x, ValueLike y, DType out_idx = DType::kInt32,
                                 NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
