#pragma once

#include <sporadic/internal/accumulator.h>
#include <sporadic/kernel.h>

#include <span>
#include <string_view>

#include "algorithms/chain.h"
#include "unified/arithmetic.h"

namespace sporadic::cpu {

/// The one algorithm behind sparse products and segment reductions. Row r of the output is the sum
/// of `weights[k] * table[sources[k]]` for k from `pointers[r]` up to `pointers[r + 1]`, divided by
/// `divisor`. A row is a slice along dim 0.
struct RowGather {
  Indices pointers = {};          ///< Already checked. Unused for an empty output.
  Indices sources;                ///< Checked as they are used.
  std::string_view source_bound;  ///< What a message calls the number of the table's rows.
  const void* weights = nullptr;  ///< Of the table's `Accumulator` type; null for ones.
  int64_t heads = 1;              ///< Equal parts of a row. The weights are `[heads, entries]`.
  Divisor divisor = Divisor::kOne;
  const Chain* then = nullptr;  ///< Applied to the sums while they are in the cache.
};

/// Fills `output`, which has the dtype and row size of `table`. The bits of a row depend on that
/// row's entries alone: not on the threads, nor on the rows around it.
void GatherRows(KernelContext& context, const RowGather& gather, const Tensor& table,
                Tensor& output);

}  // namespace sporadic::cpu
