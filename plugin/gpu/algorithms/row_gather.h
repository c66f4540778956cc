#pragma once

#include "algorithms/indices.h"
#include "algorithms/numbers.h"

namespace sporadic::gpu {

/// Row r of the output is the sum of `weights[k] * table[sources[k]]` for k from `pointers[r]` up
/// to `pointers[r + 1]`, divided by `divisor`. A row is a slice along dim 0.
struct RowGather {
  Indices pointers = {};          ///< Already checked. Unused for an empty output.
  Indices sources;                ///< Checked as they are used.
  const void* weights = nullptr;  ///< Of the table's `Accumulator` type; null for ones.
  Divisor divisor = Divisor::kOne;
};

/// What a message calls the sources, and the number of the table's rows.
struct SourceNames {
  std::string sources = "the columns";
  std::string bound = "the rows of the dense operand";
};

/// Fills `output`, which has the dtype and row size of `table`. The order of each sum follows from
/// the pointers and shapes alone.
void GatherRows(KernelContext& context, const RowGather& gather, const Tensor& table,
                Tensor& output, const SourceNames& names = {});

/// `values` as weights for a table of their dtype.
const void* AsWeights(KernelContext& context, const Tensor& values);

/// Row g of `sums` is the sum of the rows of `values` in group g.
inline void SumGroups(KernelContext& context, const Groups& groups, const Tensor& values,
                      Tensor& sums) {
  GatherRows(context, {groups.pointers, groups.order}, values, sums);
}

}  // namespace sporadic::gpu
