#pragma once

#include <sporadic/kernel.h>

#include "simd/lines.h"

namespace sporadic::cpu {

/// A copy of constant items with 8 bits for each element. It bounds their products with a query
/// from above, so a search for the largest reads a quarter of the bytes, and only a few items
/// themselves.
class ItemSketch {
 public:
  /// `items` has a row for each.
  ItemSketch(const KernelContext& context, const Tensor& items);

  /// For the items from `first`, which is a multiple of `kSketchedItems`, up to the next multiple
  /// from `end` on. A bound is NaN where none is known.
  void Bound(std::span<const float> query, int64_t first, int64_t end, float* out) const;

 private:
  SketchHead& HeadOf(int64_t item) const {
    return *reinterpret_cast<SketchHead*>(static_cast<char*>(block_.get()) +
                                          item / kSketchedItems * group_bytes_);
  }

  int64_t group_bytes_;
  std::shared_ptr<void> block_;
};

}  // namespace sporadic::cpu
