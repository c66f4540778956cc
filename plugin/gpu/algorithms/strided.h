#pragma once

#include <sporadic/internal/divider.h>
#include <sporadic/internal/strided.h>

#include "algorithms/loops.h"

namespace sporadic::gpu {

/// The offset of each element of a `Strided` walk.
class Walker {
 public:
  struct Axis {
    Divider dim;
    int64_t stride = 0;
  };

  Walker() = default;
  Walker(KernelContext& context, const Strided& view)
      : offset_(view.offset), first_stride_(view.strides[0]), rank_(view.dims.rank()) {
    std::vector<Axis> between;
    if (rank_ > 1) last_ = {Divider(view.dims[-1]), view.strides[-1]};
    for (int64_t d = rank_ - 2; d > 0; --d)
      between.push_back({Divider(view.dims[d]), view.strides[d]});
    between_ = Upload(context, between);
  }

  __device__ int64_t operator()(int64_t i) const {
    int64_t offset = offset_;
    const auto step = [&](const Axis& axis) {
      const auto [rest, place] = axis.dim(i);
      offset += place * axis.stride;
      i = static_cast<int64_t>(rest);
    };
    if (rank_ > 1) {
      step(last_);
      SPORADIC_KEEP_ROLLED
      for (int64_t d = 0; d < between_.size(); ++d) step(between_[d]);
    }
    return offset + i * first_stride_;
  }

 private:
  int64_t offset_ = 0;
  int64_t first_stride_ = 0;
  int64_t rank_ = 1;
  Axis last_;
  Span<const Axis> between_;  // From the last but one back to the second.
};

/// For an operand that is broadcast to `result`, which has elements.
inline Walker Broadcast(KernelContext& context, const Tensor& operand, const Tensor& result) {
  return {context, BroadcastView(operand.shape(), result.shape())};
}

/// The same walk over packs of `count` elements. Its last stride is 1, and `count` divides all
/// else.
inline Strided InPacks(Strided view, int64_t count) {
  const int64_t last = view.dims.rank() - 1;
  view.offset /= count;
  view.dims[last] /= count;
  for (int64_t d = 0; d < last; ++d) view.strides[d] /= count;
  return view;
}

}  // namespace sporadic::gpu
