#pragma once

#include "gradient/rule.h"

namespace sporadic {

/// The gradient for the factors `x` of the `product` of each group, given that of the products.
/// Factors may be 0 or infinite, and a whole product may overflow or underflow.
Value ProductTerm(Value x, Value grad, const Grouping& groups,
                  const std::function<Value(Value)>& product);
/// The same for a node that reduces its first input.
Value ProductTerm(GradientContext& context, const Grouping& groups);

/// Whether a factor cannot be divided out of a product.
inline Value IsIndivisible(Value x) { return IsZero(x) || !ops::IsFinite(x); }
/// `x`, with 1 for each such factor, or -1 for minus infinity.
inline Value DivisiblePart(Value x) {
  return ops::Select(IsIndivisible(x), ops::Select(x < 0, Number(x, -1), 1), x);
}

}  // namespace sporadic
