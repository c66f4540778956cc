#pragma once

#include <sporadic/graph.h>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimCSRMV;
SPORADIC_API extern const PrimitivePtr kPrimCSRMM;

namespace ops {

/// `matrix` [R, C] times the column `dense_tensor` [C, 1].
SPORADIC_API Value CSRMV(const CsrValue& matrix, Value dense_tensor, NodeOptions options = {});
/// `matrix` [R, C] times `dense` [C, K].
SPORADIC_API Value CSRMM(const CsrValue& matrix, Value dense, NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
