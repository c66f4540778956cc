#pragma once

#include <optional>
#include <vector>

#include "algorithms/counted.h"
#include "simd/slices.h"
#include "unified/indices.h"

namespace sporadic::cpu {

/// A constant matrix, laid out for products with one column. No loop ends where a row does, no
/// lanes are summed across, and a band is read without its columns.
class SlicedMatrix {
 public:
  static bool Suits(DType dtype, int64_t columns) {
    return (dtype == DType::kFloat32 || dtype == DType::kFloat64) && columns <= INT32_MAX;
  }

  /// The pointers and the columns have been checked.
  SlicedMatrix(KernelContext& context, Pointers rows, const Indices& columns, int64_t width,
               const Tensor& values);

  void Multiply(KernelContext& context, const Tensor& vector, Tensor& output) const;

 private:
  /// One task's rows.
  struct Block {
    CountedVector<Slice> slices;
    int64_t first_row = 0;
    int64_t rows = 0;
    int64_t first_index = 0;
    int64_t first_value = 0;
    /// Where its rows are summed in float64 first, because one has very many pieces of float32.
    std::optional<int64_t> first_total = {};
  };

  std::vector<Block> blocks_;
  int64_t total_count_ = 0;
  Tensor indices_;
  Tensor values_;
  /// Where a few columns have most entries, they are numbered first, so that their elements of the
  /// vector share cache lines. This has the old number of each; or nothing.
  CountedVector<int64_t> old_columns_;
};

}  // namespace sporadic::cpu
