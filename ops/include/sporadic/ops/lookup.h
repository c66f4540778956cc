#pragma once

#include <sporadic/literal.h>

#include <vector>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimUnique;
SPORADIC_API extern const PrimitivePtr kPrimBincount;
SPORADIC_API extern const PrimitivePtr kPrimBucketize;
SPORADIC_API extern const PrimitivePtr kPrimLookup;

namespace ops {

struct Distinct {
  Value y;    ///< In order of first appearance.
  Value idx;  ///< The place of each element in `y`.
};
SPORADIC_API Distinct Unique(Value x, DType out_idx = DType::kInt32, NodeOptions options = {});

/// `weights` gives the result its dtype, and may be empty. Without it the counts are int64.
SPORADIC_API Value Bincount(ValueLike array, ValueLike size, ValueLike weights = {},
                            bool binary_output = false, NodeOptions options = {});
/// How many of the ascending `boundaries` are at most each element.
SPORADIC_API Value Bucketize(Value x, std::vector<double> boundaries, NodeOptions options = {});
/// For each element of `x`, the value that goes with that key.
SPORADIC_API Value Lookup(ValueLike x, ValueLike keys, ValueLike values, ValueLike default_value,
                          NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
