#pragma once

#include <sporadic/dtype.h>
#include <sporadic/internal/reduction.h>

#include <cstdint>
#include <span>

namespace sporadic::cpu {

/// Row r has the elements from `pointers[r]` up to `pointers[r + 1]`, of `in` and of `out`. In the
/// plain form those may be the same.
using SoftmaxFunction = void (*)(std::span<const int64_t> pointers, const void* in, void* out,
                                 SoftmaxForm form);

/// The routine for float32 or float64, and the best instruction set of this machine.
SoftmaxFunction ChooseSoftmax(DType dtype);

}  // namespace sporadic::cpu
