#pragma once

#include <sporadic/internal/quantized.h>

#include "algorithms/row_gather.h"
#include "unified/arithmetic.h"

// Where a kernel is partly unified, and partly tuned for each device.

namespace sporadic::SPORADIC_DEVICE {

// Steps of unified kernels, which each device defines.

/// Gives the `rows` of the first input, each of as many elements as fill the output.
void TakeRows(KernelContext& context, Ints rows);
/// How often each number in [0, count) is among `keys`.
Ints CountKeys(KernelContext& context, Ints keys, int64_t count);
/// `FoldGroups` other than a sum, on `rows` and `totals` in the working dtype of `dtype`.
void FoldWidenedGroups(KernelContext& context, Function function, const Groups& groups,
                       const Tensor& rows, DType dtype, Start start, Tensor& totals);
/// `GatherRows`, with each weight first divided by its bag's divisor, so that the sums are rounded
/// only once. A divisor of 0 gives zeros.
void GatherNormalized(KernelContext& context, const RowGather& gather, Divisor divisor,
                      const Tensor& params, Tensor& result);
/// Element k of `result` is the dot product of the rows of `a` and `b` that pair k names. All three
/// have one working dtype.
void DotRows(KernelContext& context, Coordinates pairs, const Tensor& a, const Tensor& b,
             Tensor& result);
/// Each line's sum of `Weighted(label, -log_chance)`. All three have one working dtype.
void SumCrossEntropy(KernelContext& context, const Tensor& labels, const Tensor& log_probabilities,
                     Tensor& loss);
/// The `SigmoidLoss` of each element. All three have one working dtype.
void WriteSigmoidLosses(KernelContext& context, const Tensor& logits, const Tensor& labels,
                        Tensor& loss);

// Steps of the devices' own kernels, which are unified.

/// A matrix by rows, until the launch ends.
struct SparseRows {
  Indices pointers;  ///< Already checked.
  Indices columns;   ///< Checked as they are used.
  Tensor values;
};

/// The COO matrix in the first three inputs, or its adjoint, after checking it.
SparseRows CheckedCooRows(KernelContext& context, bool adjoint);
/// Row g of `product` sums the entries of row g of `matrix`, each times its row of `dense`.
void MultiplyRows(KernelContext& context, const SparseRows& matrix, const Tensor& dense,
                  Tensor& product);

/// `GatherRows` for the pointers and sources of `gather`, where a divisor counts `weights` and not
/// entries. Without elements they are ones. A divisor of 0 gives zeros.
void PoolBags(KernelContext& context, RowGather gather, const Tensor& weights, Divisor divisor,
              const Tensor& params, Tensor& result);

struct AttentionPattern {
  Pointers rows;  ///< Unused for an empty output.
  Indices columns;
};
/// That of a fused attention in either layout, after checking it.
AttentionPattern CheckedAttentionPattern(KernelContext& context);

/// The row and the column of each entry.
Coordinates PairsOfEntries(KernelContext& context, Pointers rows, Indices columns);

struct QuantizedReading {
  RowFormat format;
  bool skips_negative = false;
  std::optional<int64_t> first_id = {};
};
/// Fills the outputs of a `QuantizedRows`.
void ReadQuantized(KernelContext& context, const QuantizedReading& how, const Tensor& table,
                   const Indices& ids, Tensor& rows, Span<int64_t> positions);

__device__ inline float QuantizedElement(RowFormat format, Span<const uint8_t> table, int64_t row,
                                         int64_t column) {
  const uint8_t* const bytes = &table[(row + 1) * format.row_bytes() - 1] + 1 - format.row_bytes();
  return format.Element(bytes, format.GridOf(bytes), column);
}

/// The row of each entry in the sparse column `k` of a `SparseCross`, after checking its indices.
Ints CheckedFeatureRows(KernelContext& context, size_t k);

}  // namespace sporadic::SPORADIC_DEVICE
