#pragma once

#include <sporadic/kernel.h>

#include "simd/products.h"

namespace sporadic::cpu {

/// A larger constant is packed anew piece by piece, and so is not held twice.
inline constexpr int64_t kMostPackedBytes = int64_t{64} << 20;

/// A product's right factor, packed for good.
template <class Float>
class PackedFactor {
 public:
  /// Leaves it as it is, in memory that must last, if it is too large.
  PackedFactor(MatrixView<Float> b, int64_t depth, int64_t columns);

  void Into(Product<Float>& product) const {
    product.b = view_;
    product.is_packed = is_packed_;
  }

 private:
  std::shared_ptr<void> block_;
  MatrixView<Float> view_;
  bool is_packed_;
};

/// About the cycles that it takes. Few rows wait for the right factor's loads.
template <class Float>
int64_t CostOf(const Product<Float>& product) {
  constexpr int64_t kWidth = kStripColumns<Float>;
  const int64_t lines = (product.columns + kWidth - 1) / kWidth * product.depth;
  return product.columns == 1 ? product.rows * (product.depth / kWidth + 4)
                              : lines * (product.rows + 2) / 2;
}

/// Computes it on this thread, by the routine that suits it.
template <class Float>
void Multiply(const ProductRoutines<Float>& routines, const Product<Float>& p) {
  const bool is_dots = p.columns == 1 && p.a.column_step == 1 && p.b.row_step == 1;
  (is_dots ? routines.multiply_by_vector : routines.multiply)(p);
}

/// Cuts a product into blocks that are each worth a task.
template <class Float>
class ProductBlocks {
 public:
  /// Only the sizes of `whole` count.
  ProductBlocks(const Product<Float>& whole, int threads);

  struct Extent {
    int64_t top;
    int64_t rows;
    int64_t left;
    int64_t columns;
  };

  int64_t count() const { return down_ * across_; }
  /// Computes one block of a product of those sizes, and says which.
  Extent Run(const KernelContext& context, const Product<Float>& whole, int64_t block) const;

 private:
  ProductRoutines<Float> routines_ = ChooseProducts<Float>();
  int64_t height_;
  int64_t width_;
  int64_t down_;
  int64_t across_;
};

}  // namespace sporadic::cpu
