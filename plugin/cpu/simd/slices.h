#pragma once

#include <sporadic/dtype.h>

#include <cstdint>
#include <span>

namespace sporadic::cpu {

/// Equally long pieces of a matrix's rows, side by side: step j has entry j of each, in its lane.
///
/// Its indices are the row of each lane, and then the columns of each step. In a banded slice each
/// of those is one more than in the lane before, so only the first lane's are kept.
struct Slice {
  static constexpr int64_t kLanes = 16;

  uint8_t steps;
  uint8_t pieces;  ///< The lanes after these repeat the last, and their sums are dropped.
  bool is_banded;

  int64_t index_count() const { return (steps + 1) * (is_banded ? 1 : kLanes); }
  int64_t value_count() const { return steps * kLanes; }
};

/// Adds the products of some slices and a vector to `output`.
struct SliceProducts {
  std::span<const Slice> slices;
  const int32_t* indices;  ///< Already checked.
  const void* values;
  const void* vector;
  void* output;
};

using MultiplySlicesFunction = void (*)(const SliceProducts&);

/// The routine for the best instruction set of this machine. `dtype` is float32 or float64, and
/// `output` is that or float64.
MultiplySlicesFunction ChooseMultiplySlices(DType dtype, DType output);

}  // namespace sporadic::cpu
