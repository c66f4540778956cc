#pragma once

#include <cstdint>

namespace sporadic::cpu {

/// The columns of a strip, which fill a cache line.
template <class Float>
inline constexpr int64_t kStripColumns = 64 / sizeof(Float);

template <class Float>
constexpr int64_t InWholeStrips(int64_t columns) {
  return (columns + kStripColumns<Float> - 1) / kStripColumns<Float> * kStripColumns<Float>;
}

template <class Float>
struct MatrixView {
  const Float* At(int64_t row, int64_t column) const {
    return data + row * row_step + column * column_step;
  }

  const Float* data;
  int64_t row_step;
  int64_t column_step;
};

/// `c = a * b`, where no size is 0. The bits of an element depend on its row of `a` and its column
/// of `b` alone, so a product may be cut anywhere between rows or strips.
template <class Float>
struct Product {
  Product Rows(int64_t first, int64_t count) const {
    Product part = *this;
    part.a.data = a.At(first, 0);
    part.c += first * c_step;
    part.rows = count;
    return part;
  }
  Product Columns(int64_t first, int64_t count) const {
    Product part = *this;
    part.b.data = b.At(0, first);
    part.c += first;
    if (bias != nullptr) part.bias += first;
    part.columns = count;
    return part;
  }
  /// Parts along the depth run in order.
  Product Terms(int64_t first, int64_t count) const {
    Product part = *this;
    part.a.data = a.At(0, first);
    part.b.data = b.At(first, 0);
    part.depth = count;
    part.continues = first > 0;
    if (first + count < depth) part.bias = nullptr;
    if (first + count < depth) part.rectifies = false;
    return part;
  }

  MatrixView<Float> a;
  MatrixView<Float> b;
  Float* c;
  int64_t c_step;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool is_packed =
      false;  ///< If `pack` has written `b`, whose steps are then a strip's width and its depth.
  const Float* bias = nullptr;  ///< A row to add, padded to whole strips.
  bool rectifies = false;       ///< Whether ReLU follows.
  bool continues = false;       ///< Whether `c` has the sums of earlier terms.
};

template <class Float>
struct ProductRoutines {
  void (*multiply)(const Product<Float>&);
  /// For an unpacked `b` of one column. Both operands are contiguous along the depth.
  void (*multiply_by_vector)(const Product<Float>&);
  /// Writes one strip after another, each as `depth` cache lines. The last is padded with zeros.
  void (*pack)(MatrixView<Float> b, int64_t depth, int64_t columns, Float* strips);
};

/// Those for float or double, and the best instruction set of this machine.
template <class Float>
ProductRoutines<Float> ChooseProducts();

}  // namespace sporadic::cpu
