#pragma once

#include "algorithms/indices.h"
#include "unified/arithmetic.h"

namespace sporadic::gpu {

/// Row r of the output is the sum of `weights[k] * table[sources[k]]` for k from `pointers[r]` up
/// to `pointers[r + 1]`, divided by `divisor`. A row is a slice along dim 0.
struct RowGather {
  Indices pointers = {};          ///< Already checked. Unused for an empty output.
  Indices sources;                ///< Checked as they are used.
  std::string_view source_bound;  ///< What a message calls the number of the table's rows.
  const void* weights = nullptr;  ///< Of the table's `Accumulator` type; null for ones.
  Divisor divisor = Divisor::kOne;
};

/// Fills `output`, which has the dtype and row size of `table`. The order of each sum follows from
/// the pointers and shapes alone.
void GatherRows(KernelContext& context, const RowGather& gather, const Tensor& table,
                Tensor& output);

}  // namespace sporadic::gpu
