#pragma once

#include "algorithms/row_gather.h"

namespace sporadic::cpu {

/// `GatherRows` with a maximum or a minimum for the sum, on float32 or float64. The weights are
/// `[entries, heads]`. A row begins as that of `start`; without one, an empty row
/// gives zeros.
void GatherExtremes(KernelContext& context, Function function, const RowGather& gather,
                    const Tensor& table, const Tensor* start, Tensor& output);

}  // namespace sporadic::cpu
