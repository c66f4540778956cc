#pragma once

#include <sporadic/graph.h>
#include <sporadic/ops/seeds.h>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimAssign;
SPORADIC_API extern const PrimitivePtr kPrimApplyGradientDescent;
SPORADIC_API extern const PrimitivePtr kPrimApplyAdagrad;
SPORADIC_API extern const PrimitivePtr kPrimApplyAdam;
SPORADIC_API extern const PrimitivePtr kPrimSparseApplyGradientDescent;
SPORADIC_API extern const PrimitivePtr kPrimSparseApplyAdagrad;
SPORADIC_API extern const PrimitivePtr kPrimSparseApplyAdam;
SPORADIC_API extern const PrimitivePtr kPrimUniformReal;
SPORADIC_API extern const PrimitivePtr kPrimStandardNormal;
SPORADIC_API extern const PrimitivePtr kPrimRandomChoice;
SPORADIC_API extern const PrimitivePtr kPrimDropout;
SPORADIC_API extern const PrimitivePtr kPrimSoftmaxCrossEntropyWithLogits;
SPORADIC_API extern const PrimitivePtr kPrimSparseSoftmaxCrossEntropyWithLogits;
SPORADIC_API extern const PrimitivePtr kPrimSigmoidCrossEntropyWithLogits;

namespace ops {

// These update variables. <sporadic/train.h> has the optimisers that are made of them.

SPORADIC_API void Assign(Value variable, Value value, NodeOptions options = {});

/// `grad` has the shape of `var`; in the sparse forms, `grad[k]` is for row `indices[k]`.
SPORADIC_API void ApplyGradientDescent(Value var, Value lr, Value grad, NodeOptions options = {});
SPORADIC_API void SparseApplyGradientDescent(Value var, Value lr, Value grad, Value indices,
                                             NodeOptions options = {});

SPORADIC_API void ApplyAdagrad(Value var, Value accum, Value lr, Value grad, double epsilon = 1e-10,
                               NodeOptions options = {});
SPORADIC_API void SparseApplyAdagrad(Value var, Value accum, Value lr, Value grad, Value indices,
                                     double epsilon = 1e-10, NodeOptions options = {});

/// Variables: two of the shape of `var`, and an int64 scalar.
struct Moments {
  Value m;
  Value v;
  Value step;
};
struct AdamConstants {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};
SPORADIC_API void ApplyAdam(Value var, const Moments& moments, Value lr, Value grad,
                            AdamConstants constants = {}, NodeOptions options = {});
SPORADIC_API void SparseApplyAdam(Value var, const Moments& moments, Value lr, Value grad,
                                  Value indices, AdamConstants constants = {},
                                  NodeOptions options = {});

// These draw anew in each run.

/// In [0, 1).
SPORADIC_API Value UniformReal(Value shape, Seeds seeds = {}, DType dtype = DType::kFloat32,
                               NodeOptions options = {});
SPORADIC_API Value StandardNormal(Value shape, Seeds seeds = {}, DType dtype = DType::kFloat32,
                                  NodeOptions options = {});
/// int64 positions in the vector `weights`, each drawn in proportion to its weight.
SPORADIC_API Value RandomChoice(Value weights, Value shape, Seeds seeds = {},
                                NodeOptions options = {});

/// Zeroes each element with the probability `rate`, and divides the others by `1 - rate`.
SPORADIC_API Value Dropout(Value x, Value rate, Seeds seeds = {}, NodeOptions options = {});
/// The same for the stored values of a sparse tensor.
SPORADIC_API CooValue Dropout(CooValue x, Value rate, Seeds seeds = {}, NodeOptions options = {});
SPORADIC_API CsrValue Dropout(CsrValue x, Value rate, Seeds seeds = {}, NodeOptions options = {});

/// A loss for each line along the last dim of `logits`. `labels` has a probability for each class
/// or, in the sparse form, the number of the right one.
SPORADIC_API Value SoftmaxCrossEntropyWithLogits(Value logits, Value labels,
                                                 NodeOptions options = {});
SPORADIC_API Value SparseSoftmaxCrossEntropyWithLogits(Value logits, Value labels,
                                                       NodeOptions options = {});
/// A loss for each element, whose label is the probability of "yes".
SPORADIC_API Value SigmoidCrossEntropyWithLogits(Value logits, Value labels,
                                                 NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
