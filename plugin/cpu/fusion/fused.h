#pragma once

#include <sporadic/rewrite.h>

// What the CPU's rules offer to its other files. Their primitives are in no registry, so no graph
// file names them.

namespace sporadic::cpu {

/// A product and a chain, whose operands are numbers or single rows. The product's kernel runs it.
extern const PrimitivePtr kPrimFusedMatMul;
extern const PrimitivePtr kPrimFusedCSRMM;
extern const PrimitivePtr kPrimFusedSparseTensorDenseMatmul;

/// Whether the rule for attention would take this product.
bool EndsAttention(const Match& product);

}  // namespace sporadic::cpu
