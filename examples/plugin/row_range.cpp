// A composite: this is all that it takes to infer, differentiate and run it on every device.

#include <sporadic/composite.h>
#include <sporadic/ops.h>

#include "row_max.h"

namespace example {
namespace {

void ExpandRowRange(ExpandContext& context) {
  const auto largest = [&](Value values) {
    return context.graph().Apply(kPrimRowMax, {context.input(0), values}).output();
  };
  const Value values = context.input(1);
  context.AddOutput(0, largest(values) + largest(-values));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimRowRange,
         Primitive{.name = "RowRange",
                   .summary = "The largest value in each row, less the smallest.",
                   .inputs = {{"splits", {DType::kInt64}, Rank(1)}, {"values", kData, Rank(1)}},
                   .outputs = {{"y", kData}},
                   .expand = ExpandRowRange});

}  // namespace example
