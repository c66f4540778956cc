#pragma once

#include <sporadic/literal.h>
#include <sporadic/ops/seeds.h>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimAssign;
SPORADIC_API extern const PrimitivePtr kPrimApplyGradientDescent;
SPORADIC_API extern const PrimitivePtr kPrimApplyMomentum;
SPORADIC_API extern const PrimitivePtr kPrimApplyAdagrad;
SPORADIC_API extern const PrimitivePtr kPrimApplyAdam;
SPORADIC_API extern const PrimitivePtr kPrimSparseApplyGradientDescent;
SPORADIC_API extern const PrimitivePtr kPrimSparseApplyMomentum;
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

// These update variables. <sporadic/train.h> has the optimisers that are made of them, with weight
// decay.

SPORADIC_API void Assign(Value variable, ValueLike value, NodeOptions options = {});

/// `grad` has the shape of `var`; in the sparse forms, `grad[k]` is for row `indices[k]`.
SPORADIC_API void ApplyGradientDescent(Value var, ValueLike lr, ValueLike grad,
                                       NodeOptions options = {});
SPORADIC_API void SparseApplyGradientDescent(Value var, ValueLike lr, ValueLike grad,
                                             ValueLike indices, NodeOptions options = {});

struct Momentum {
  double momentum = 0.9;
  bool use_nesterov = false;
};
SPORADIC_API void ApplyMomentum(Value var, Value accum, ValueLike lr, ValueLike grad,
                                Momentum momentum = {}, NodeOptions options = {});
SPORADIC_API void SparseApplyMomentum(Value var, Value accum, ValueLike lr, ValueLike grad,
                                      ValueLike indices, Momentum momentum = {},
                                      NodeOptions options = {});

SPORADIC_API void ApplyAdagrad(Value var, Value accum, ValueLike lr, ValueLike grad,
                               double epsilon = 1e-10, NodeOptions options = {});
SPORADIC_API void SparseApplyAdagrad(Value var, Value accum, ValueLike lr, ValueLike grad,
                                     ValueLike indices, double epsilon = 1e-10,
                                     NodeOptions options = {});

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
SPORADIC_API void ApplyAdam(Value var, const Moments& moments, ValueLike lr, ValueLike grad,
                            AdamConstants constants = {}, NodeOptions options = {});
SPORADIC_API void SparseApplyAdam(Value var, const Moments& moments, ValueLike lr, ValueLike grad,
                                  ValueLike indices, AdamConstants constants = {},
                                  NodeOptions options = {});

// These draw anew in each run.

/// In [0, 1).
SPORADIC_API Value UniformReal(Value shape, Seeds seeds = {}, DType dtype = DType::kFloat32,
                               NodeOptions options = {});
SPORADIC_API Value StandardNormal(Value shape, Seeds seeds = {}, DType dtype = DType::kFloat32,
                                  NodeOptions options = {});
/// int64 positions in the vector `weights`, each drawn in proportion to its weight.
SPORADIC_API Value RandomChoice(ValueLike weights, ValueLike shape, Seeds seeds = {},
                                NodeOptions options = {});

/// Zeroes each element with the probability `rate`, and divides the others by `1 - rate`.
SPORADIC_API Value Dropout(Value x, ValueLike rate, Seeds seeds = {}, NodeOptions options = {});
/// The same for the stored values of a sparse tensor.
SPORADIC_API CooValue Dropout(CooValue x, ValueLike rate, Seeds seeds = {},
                              NodeOptions options = {});
SPORADIC_API CsrValue Dropout(CsrValue x, ValueLike rate, Seeds seeds = {},
                              NodeOptions options = {});

/// A loss for each line along the last dim of `logits`. `labels` has a probability for each class
/// or, in the sparse form, the number of the right one.
SPORADIC_API Value SoftmaxCrossEntropyWithLogits(ValueLike logits, ValueLike labels,
                                                 NodeOptions options = {});
SPORADIC_API Value SparseSoftmaxCrossEntropyWithLogits(ValueLike logits, ValueLike labels,
                                                       NodeOptions options = {});
/// A loss for each element, whose label is the probability of "yes".
SPORADIC_API Value SigmoidCrossEntropyWithLogits(ValueLike logits, ValueLike labels,
                                                 NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
