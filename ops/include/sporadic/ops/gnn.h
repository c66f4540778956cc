#pragma once

#include <sporadic/literal.h>

// What graph networks need, beside `SDDMM` and the segment operators. Row i of a matrix has an
// entry for each node that sends to node i. Its values are [entries], or [entries, heads].

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimEdgesToCSR;
SPORADIC_API extern const PrimitivePtr kPrimSpMM;
SPORADIC_API extern const PrimitivePtr kPrimEdgeSum;
SPORADIC_API extern const PrimitivePtr kPrimEdgeSoftmax;

namespace ops {

struct EdgeList {
  Value weights = {};  ///< One for each edge; by default, float32 ones.
  /// Whether `edges[1]` has the rows, so that messages flow from `edges[0]`, as in PyTorch
  /// Geometric.
  bool transpose = false;
  bool self_loops = false;  ///< Whether each node that has no loop gets one, of weight 1.
};
/// The matrix with an entry at (`edges[0][k]`, `edges[1][k]`) for each k. `shape` is the number of
/// nodes, or the rows and the columns of the result.
SPORADIC_API CsrValue EdgesToCSR(ValueLike edges, ValueLike shape, EdgeList how = {},
                                 NodeOptions options = {});

enum class Aggregation : uint8_t { kSum, kMean, kMax, kMin };
/// Row i reduces `value * dense[j]` over the entries (i, j), and is 0 if there are none. With
/// heads, `dense` is [columns, heads, ...].
SPORADIC_API Value SpMM(const CsrValue& matrix, ValueLike dense,
                        Aggregation reduce = Aggregation::kSum, NodeOptions options = {});

/// `pattern` with new values: at (i, j), `a[i] + b[j]`.
SPORADIC_API CsrValue EdgeSum(const CsrValue& pattern, ValueLike a, ValueLike b,
                              NodeOptions options = {});
/// Of each row, over the stored entries, for each head.
SPORADIC_API CsrValue EdgeSoftmax(const CsrValue& x, NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
