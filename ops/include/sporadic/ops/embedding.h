#pragma once

#include <sporadic/literal.h>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimEmbeddingBag;
SPORADIC_API extern const PrimitivePtr kPrimSparseEmbeddingBag;
SPORADIC_API extern const PrimitivePtr kPrimQuantizedRows;
SPORADIC_API extern const PrimitivePtr kPrimSDDMM;
SPORADIC_API extern const PrimitivePtr kPrimSparseSDDMM;

namespace ops {

/// What a weighted sum is divided by: 1, the sum of the weights, or the root of their squares' sum.
enum class Combiner : uint8_t { kSum, kMean, kSqrtN };

struct Pooling {
  Combiner combiner = Combiner::kSum;
  Value weights = {};  ///< One for each id; by default, ones.
};

/// For each row of `ids`, the rows of `params` that it names, combined. An empty row gives zeros.
SPORADIC_API Value EmbeddingBag(ValueLike params, ValueLike ids, ValueLike row_splits,
                                Pooling pooling = {}, NodeOptions options = {});
SPORADIC_API Value SparseEmbeddingBag(ValueLike params, const CooValue& ids, Pooling pooling = {},
                                      NodeOptions options = {});

/// The rows of a table of bytes, such as `Quantize` makes, as float32.
SPORADIC_API Value QuantizedRows(ValueLike table, ValueLike ids, int64_t bits, int64_t width,
                                 NodeOptions options = {});

/// `pattern` with new values: at (i, j), the dot product of row i of `a` and row j of `b`. If those
/// are [rows, heads, width], the values are [entries, heads].
SPORADIC_API CsrValue SDDMM(const CsrValue& pattern, ValueLike a, ValueLike b,
                            NodeOptions options = {});
SPORADIC_API CooValue SparseSDDMM(const CooValue& pattern, ValueLike a, ValueLike b,
                                  NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
