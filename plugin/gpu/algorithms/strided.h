#pragma once

#include <sporadic/internal/strided.h>

#include "algorithms/loops.h"

namespace sporadic::gpu {

/// The offset of each element of a `Strided` walk.
class Walker {
 public:
  struct Axis {
    int64_t dim = 1;
    int64_t stride = 0;
  };

  Walker(KernelContext& context, const Strided& view) : offset_(view.offset) {
    std::vector<Axis> axes;
    for (int64_t d = view.dims.rank() - 1; d >= 0; --d)
      axes.push_back({view.dims[d], view.strides[d]});
    axes.resize(std::max(axes.size(), inner_.size()));
    std::copy_n(axes.begin(), inner_.size(), inner_.begin());
    outer_ = Upload(context, std::vector(axes.begin() + std::ssize(inner_), axes.end()));
  }

  __device__ int64_t operator()(int64_t i) const {
    int64_t offset = offset_;
    const auto step = [&](Axis axis) {
      const int64_t rest = i < axis.dim ? 0 : i / axis.dim;
      offset += (i - rest * axis.dim) * axis.stride;
      i = rest;
    };
    for (const Axis axis : inner_) step(axis);
    for (int64_t d = 0; d < outer_.size(); ++d) step(outer_[d]);
    return offset;
  }

 private:
  int64_t offset_;
  std::array<Axis, 3> inner_;  // Innermost first. These cost no upload.
  Span<const Axis> outer_;
};

/// For an operand that is broadcast to `result`, which has elements.
inline Walker Broadcast(KernelContext& context, const Tensor& operand, const Tensor& result) {
  return {context, BroadcastView(operand.shape(), result.shape())};
}

}  // namespace sporadic::gpu
