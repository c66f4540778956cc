#pragma once

#include <sporadic/primitive.h>

namespace sporadic::cpu {

/// A product and a chain, whose operands are numbers or single rows. The product's kernel runs it.
extern const PrimitivePtr kPrimFusedMatMul;
extern const PrimitivePtr kPrimFusedCSRMM;
extern const PrimitivePtr kPrimFusedSparseTensorDenseMatmul;

}  // namespace sporadic::cpu
