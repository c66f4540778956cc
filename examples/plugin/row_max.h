#pragma once

#include <sporadic/kernel.h>

namespace example {

using namespace sporadic;

inline constexpr TypeRule kData{DType::kFloat32 | DType::kFloat64, "T"};

extern const PrimitivePtr kPrimRowMax;

/// The work of a launch: the largest element of each row or, with `of_magnitudes`, of its
/// magnitudes.
void FindRowMaxima(KernelContext& context, double empty_value, bool of_magnitudes);

}  // namespace example
