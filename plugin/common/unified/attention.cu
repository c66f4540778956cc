#include <sporadic/internal/attention.h>

#include "kernels.h"
#include "unified/csr.h"

namespace sporadic::SPORADIC_DEVICE {

AttentionPattern CheckedAttentionPattern(KernelContext& context) {
  const auto [a, b, dense] = AttentionOperands(context);
  if (context.node().primitive == kPrimFusedCSRAttention) {
    const CsrBatch x = CheckedBatch(context);
    if (b.dim(0) < x.columns) CheckInRange(context, x.indices(), {b.dim(0), "the rows of b"});
    return {x.pointers, x.indices()};
  }
  const auto [dense_shape, indices] = context.inputs<2>();
  const Shape dims = DimsIn(dense_shape);
  const Coordinates x = CheckedCoordinates(
      context, "indices", indices, {std::min(dims[0], a.dim(0)), std::min(dims[1], b.dim(0))});
  // It may yet have more rows than could be grouped.
  if (context.output_shape(0).size() == 0) return {{}, {"", indices}};
  const Groups rows = GroupByKey(context, Column(context, x, 0), dims[0]);
  return {rows.pointers, {"the columns", Column(context, x, 1, rows.order)}};
}

}  // namespace sporadic::SPORADIC_DEVICE
