#pragma once

#include <sporadic/literal.h>

#include <vector>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimSparseReorder;
SPORADIC_API extern const PrimitivePtr kPrimSparseReshape;
SPORADIC_API extern const PrimitivePtr kPrimSparseConcat;
SPORADIC_API extern const PrimitivePtr kPrimSparseSplit;
SPORADIC_API extern const PrimitivePtr kPrimSparseSlice;
SPORADIC_API extern const PrimitivePtr kPrimSparseSliceGrad;
SPORADIC_API extern const PrimitivePtr kPrimSparseFillEmptyRows;
SPORADIC_API extern const PrimitivePtr kPrimSparseFillEmptyRowsGrad;
SPORADIC_API extern const PrimitivePtr kPrimSparseToDense;
SPORADIC_API extern const PrimitivePtr kPrimSparseToDenseV2;
SPORADIC_API extern const PrimitivePtr kPrimSparseDenseCwiseAdd;
SPORADIC_API extern const PrimitivePtr kPrimSparseDenseCwiseMul;
SPORADIC_API extern const PrimitivePtr kPrimSparseDenseCwiseDiv;
SPORADIC_API extern const PrimitivePtr kPrimSparseTensorDenseAdd;
SPORADIC_API extern const PrimitivePtr kPrimSparseSparseMinimum;
SPORADIC_API extern const PrimitivePtr kPrimSparseSparseMaximum;
SPORADIC_API extern const PrimitivePtr kPrimSparseAdd;
SPORADIC_API extern const PrimitivePtr kPrimSparseAddGrad;
SPORADIC_API extern const PrimitivePtr kPrimSparseTensorDenseMatmul;
SPORADIC_API extern const PrimitivePtr kPrimSparseAddmm;
SPORADIC_API extern const PrimitivePtr kPrimSspaddmm;
SPORADIC_API extern const PrimitivePtr kPrimSparseSoftmax;
SPORADIC_API extern const PrimitivePtr kPrimSparseCountSparseOutput;
SPORADIC_API extern const PrimitivePtr kPrimSparseCross;

namespace ops {

/// The entries in row-major order.
SPORADIC_API CooValue SparseReorder(const CooValue& x, NodeOptions options = {});
/// One dim of `new_shape` may be -1.
SPORADIC_API CooValue SparseReshape(const CooValue& x, ValueLike new_shape,
                                    NodeOptions options = {});
SPORADIC_API CooValue SparseConcat(const std::vector<CooValue>& pieces, int64_t concat_dim = 0,
                                   NodeOptions options = {});
SPORADIC_API std::vector<CooValue> SparseSplit(const CooValue& x, ValueLike split_dim,
                                               int64_t num_split, NodeOptions options = {});
SPORADIC_API CooValue SparseSlice(const CooValue& x, ValueLike start, ValueLike size,
                                  NodeOptions options = {});
/// The gradient for the values at `indices`, given that of the slice's at `new_indices`.
SPORADIC_API Value SparseSliceGrad(ValueLike grad, ValueLike indices, ValueLike start,
                                   ValueLike new_indices, NodeOptions options = {});

struct FilledRows {
  CooValue filled;
  Value empty_row_indicator;
  Value reverse_index_map;
};
SPORADIC_API FilledRows SparseFillEmptyRows(const CooValue& x, ValueLike default_value,
                                            NodeOptions options = {});

struct FilledRowsGrad {
  Value values;
  Value default_value;
};
SPORADIC_API FilledRowsGrad SparseFillEmptyRowsGrad(ValueLike reverse_index_map, ValueLike grad,
                                                    NodeOptions options = {});

/// Of duplicates, the last wins.
SPORADIC_API Value SparseToDense(const CooValue& x, NodeOptions options = {});
SPORADIC_API Value SparseToDenseV2(const CooValue& x, ValueLike default_value,
                                   bool validate_indices = true, NodeOptions options = {});

/// `x1` with new values; `x2` is broadcast to its shape.
SPORADIC_API CooValue SparseDenseCwiseAdd(const CooValue& x1, ValueLike x2,
                                          NodeOptions options = {});
SPORADIC_API CooValue SparseDenseCwiseMul(const CooValue& x1, ValueLike x2,
                                          NodeOptions options = {});
SPORADIC_API CooValue SparseDenseCwiseDiv(const CooValue& x1, ValueLike x2,
                                          NodeOptions options = {});
SPORADIC_API Value SparseTensorDenseAdd(const CooValue& x1, ValueLike x2, NodeOptions options = {});

/// The operands of these are sorted and have no duplicates.
SPORADIC_API CooValue SparseSparseMinimum(const CooValue& x1, const CooValue& x2,
                                          NodeOptions options = {});
SPORADIC_API CooValue SparseSparseMaximum(const CooValue& x1, const CooValue& x2,
                                          NodeOptions options = {});
/// Sums whose magnitude is below `thresh` are dropped.
SPORADIC_API CooValue SparseAdd(const CooValue& x1, const CooValue& x2, ValueLike thresh,
                                NodeOptions options = {});

struct AddendGrads {
  Value x1;
  Value x2;
};
SPORADIC_API AddendGrads SparseAddGrad(ValueLike grad, ValueLike x1_indices, ValueLike x2_indices,
                                       ValueLike sum_indices, NodeOptions options = {});

/// Which operands of a product are conjugated and transposed first.
struct Adjoints {
  bool sparse = false;
  bool dense = false;
};
SPORADIC_API Value SparseTensorDenseMatmul(const CooValue& matrix, ValueLike dense,
                                           Adjoints adjoints = {}, NodeOptions options = {});
/// `alpha * (matrix dense) + beta * addend`.
SPORADIC_API Value SparseAddmm(const CooValue& matrix, ValueLike dense, ValueLike addend,
                               ValueLike alpha, ValueLike beta, NodeOptions options = {});

/// A sparse matrix whose `indices` are [2, entries].
struct TransposedCooValue {
  Value indices;
  Value values;
  Value dense_shape;
};
/// `beta * x1 + alpha * (x2 dense)`, neither merged nor sorted.
SPORADIC_API TransposedCooValue Sspaddmm(const TransposedCooValue& x1, const TransposedCooValue& x2,
                                         ValueLike dense, ValueLike alpha, ValueLike beta,
                                         NodeOptions options = {});

/// Along the last dim, over the stored entries.
SPORADIC_API CooValue SparseSoftmax(const CooValue& x, NodeOptions options = {});

struct Counting {
  bool binary_output = false;
  int64_t minlength = -1;
  int64_t maxlength = -1;
};
/// `weights` gives the result its dtype, and may be empty. Without it the counts are int64.
SPORADIC_API CooValue SparseCountSparseOutput(const CooValue& x, ValueLike weights = {},
                                              Counting counting = {}, NodeOptions options = {});

/// The crosses as strings, such as "a_X_b".
SPORADIC_API CooValue SparseCross(const std::vector<CooValue>& sparse,
                                  const std::vector<Value>& dense = {}, NodeOptions options = {});

struct CrossHash {
  int64_t num_buckets = 0;
  int64_t hash_key = 0xDECAFCAFFE;  ///< That of `tf.sparse.cross_hashed`.
};
/// `SparseCross` with `hashed_output`.
SPORADIC_API CooValue SparseCrossHashed(const std::vector<CooValue>& sparse,
                                        const std::vector<Value>& dense = {}, CrossHash hash = {},
                                        NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
