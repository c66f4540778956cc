#include "algorithms/dense_product.h"

#include <sporadic/internal/kernel_support.h>

namespace sporadic::cpu {

template <class Float>
PackedFactor<Float>::PackedFactor(MatrixView<Float> b, int64_t depth, int64_t columns) : view_(b) {
  const int64_t bytes = InWholeStrips<Float>(columns) * depth * int64_t{sizeof(Float)};
  is_packed_ = bytes <= kMostPackedBytes && (columns > 1 || b.row_step != 1);
  if (!is_packed_) return;
  block_ = HostMemory().Allocate(bytes);
  ChooseProducts<Float>().pack(b, depth, columns, static_cast<Float*>(block_.get()));
  view_ = {static_cast<const Float*>(block_.get()), kStripColumns<Float>, depth};
}

template <class Float>
ProductBlocks<Float>::ProductBlocks(const Product<Float>& whole, int threads) {
  constexpr int64_t kTaskCycles = 5000;
  constexpr int64_t kGroup = 4 * kStripColumns<Float>;
  // Each block reads all of its right factor, and may have to pack it.
  constexpr int64_t kGoodHeight = 192;
  constexpr int64_t kLeastHeight = 24;
  const int64_t groups = CeilDiv(whole.columns, kGroup);
  const int64_t row_cycles = CostOf(whole.Rows(0, kGoodHeight)) / kGoodHeight + 1;
  const int64_t tasks = std::max<int64_t>(CostOf(whole) / kTaskCycles, 1);
  down_ = CeilDiv(whole.rows, std::max(kGoodHeight, 8 * kTaskCycles / row_cycles));
  // A shortage of columns for the threads is made up for by rows.
  const int64_t wanted = std::min<int64_t>(tasks, threads == 1 ? 1 : 2 * threads);
  down_ = std::max(down_, std::min(CeilDiv(wanted, groups), whole.rows / kLeastHeight));
  height_ = CeilDiv(whole.rows, down_);
  down_ = CeilDiv(whole.rows, height_);
  across_ = std::max(CeilDiv(wanted, down_), tasks / down_ / 64);
  width_ = CeilDiv(groups, across_) * kGroup;
  across_ = CeilDiv(whole.columns, width_);
}

template <class Float>
auto ProductBlocks<Float>::Run(const KernelContext& context, const Product<Float>& whole,
                               int64_t block) const -> Extent {
  constexpr int64_t kDepthBetweenChecks = 1 << 14;
  const int64_t top = block / across_ * height_;
  const int64_t left = block % across_ * width_;
  const Product<Float> all = whole.Rows(top, std::min(height_, whole.rows - top))
                                 .Columns(left, std::min(width_, whole.columns - left));
  if (whole.columns == 1) {
    Multiply(routines_, all);
  } else {
    for (int64_t k = 0; k < all.depth; k += kDepthBetweenChecks) {
      if (k > 0) context.CheckCancelled();
      routines_.multiply(all.Terms(k, std::min(kDepthBetweenChecks, all.depth - k)));
    }
  }
  return {top, all.rows, left, all.columns};
}

template class PackedFactor<float>;
template class PackedFactor<double>;
template class ProductBlocks<float>;
template class ProductBlocks<double>;

}  // namespace sporadic::cpu
