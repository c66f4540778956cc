#pragma once

#include "layout.h"

namespace sporadic {

/// The matrix of a 2 x E array of rows and columns, such as PyTorch Geometric's edge_index.
CooTensor EdgesOfArray(const AnyTensor& array, const PartialSpec& wanted);

}  // namespace sporadic
