#pragma once

#include <sporadic/internal/scalar_math.h>

#include "rows/builder.h"

namespace sporadic::cpu {

/// Lets the product before an elementwise node do that node's work, if it adds or multiplies by a
/// constant for each column, or is a ReLU. So a bias and a batch norm cost no step.
bool TryJoinLayer(RowBuilder& builder, const RowNode& traced, Function function);

}  // namespace sporadic::cpu
