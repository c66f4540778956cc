#pragma once

#include <sporadic/ir.h>

// The primitives that fusion puts in the place of several nodes. They are in no registry, so no
// graph file names them, and only the CPU has kernels for them.
//
// Most end with a chain: elementwise steps, each applied to the result of the one before. The
// attribute `steps` names their operators, and `positions` says which input of each that result is.
// Their other inputs are, in order, the node's last input, a list.

namespace sporadic {

inline constexpr size_t kLongestChain = 8;
/// No step on these refuses its data, or rounds its result to a narrower type.
inline constexpr DTypeSet kChainDTypes = DType::kFloat32 | DType::kFloat64;

/// (x, operands): a chain that starts from x.
extern const PrimitivePtr kPrimFusedElementwise;

/// The product's own inputs and attributes, and a chain whose operands are numbers or single rows.
extern const PrimitivePtr kPrimFusedMatMul;
extern const PrimitivePtr kPrimFusedCSRMM;
extern const PrimitivePtr kPrimFusedSparseTensorDenseMatmul;

/// (params, indices, ids, dense_shape, weights): TensorFlow's `safe_embedding_lookup_sparse` of a
/// matrix of ids. `weights` is a list of none or one. `default_id`, if given, is a row of `params`.
extern const PrimitivePtr kPrimFusedEmbeddingLookup;

/// (the pattern's parts, a, b, dense, operands): the products of `a` and `b` sampled at a pattern,
/// a chain whose operands are numbers, the softmax of each row, and the product of that and
/// `dense`.
extern const PrimitivePtr kPrimFusedSparseAttention;  ///< (indices, dense_shape, ...)
extern const PrimitivePtr
    kPrimFusedCSRAttention;  ///< (indptr, indices, dense_shape, batch_pointers, ...)

}  // namespace sporadic
