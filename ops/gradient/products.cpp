#include "gradient/products.h"

#include <cfloat>
#include <cmath>

namespace sporadic {
namespace {

Value SumOfOthers(const Grouping& groups, Value terms) {
  return groups.spread(groups.sum(terms)) - terms;
}

Value CountOthers(const Grouping& groups, Value is_counted) {
  return SumOfOthers(groups, ops::Cast(is_counted, DType::kFloat64));
}

/// Each factor is divided out of its group's product. Where that product is beyond float64, the
/// slightly less exact way through logarithms is taken.
Value ProductOfOthers(Value factors, const Grouping& groups,
                      const std::function<Value(Value)>& product) {
  const Value size = ops::Abs(product(factors));
  const Value is_lost =
      groups.spread(ops::Cast(size < DBL_MIN || !ops::IsFinite(size), DType::kFloat64)) > 0;
  // The way not taken gets harmless numbers, or its second derivatives would be NaN.
  const Value kept = ops::Select(is_lost, 1, factors);
  const Value sign = 1 - 2 * ops::FloorMod(CountOthers(groups, factors < 0), Number(factors, 2));
  const Value logarithm = Where(is_lost, SumOfOthers(groups, ops::Log(ops::Abs(factors))));
  return ops::Select(is_lost, sign * ops::Exp(logarithm), groups.spread(product(kept)) / kept);
}

}  // namespace

Value ProductTerm(Value x, Value grad, const Grouping& groups,
                  const std::function<Value(Value)>& product) {
  x = Converted(x, DType::kFloat64);
  const Value term = groups.spread(Converted(grad, DType::kFloat64)) *
                     ProductOfOthers(DivisiblePart(x), groups, product);
  const Value zeros = CountOthers(groups, IsZero(x));
  // A single other zero stays a factor, for the sake of second derivatives.
  const Value beside_zeros = Where(zeros == 1, term * SumOfOthers(groups, Where(IsZero(x), x)));
  const Value infinity =
      ops::Select(CountOthers(groups, !ops::IsFinite(x)) > 0, Number(x, INFINITY), 1);
  return ops::Select(zeros > 0, beside_zeros, term) *
         ops::Select(CountOthers(groups, ops::IsNan(x)) > 0, Number(x, NAN), infinity);
}

Value ProductTerm(GradientContext& context, const Grouping& groups) {
  return ProductTerm(context.input(0), context.grad(), groups,
                     [&](Value x) { return Reapply(context.node(), {{0, x}}).output(); });
}

}  // namespace sporadic
