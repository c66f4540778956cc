#include <sporadic/internal/kernel_support.h>
#include <sporadic/internal/slicing.h>
#include <sporadic/internal/strided.h>

namespace sporadic {
namespace {

/// Takes the dims of a walk, outermost first, and joins those that continue each other.
class Walk {
 public:
  void Add(int64_t dim, int64_t stride, int64_t skipped = 0) {
    view_.offset += skipped;
    const int64_t last = view_.dims.rank() - 1;
    if (dim == 1) return;
    if (last >= 0 && view_.strides[last] == dim * stride) {
      view_.dims[last] *= dim;
      view_.strides[last] = stride;
    } else {
      view_.dims.push_back(dim);
      view_.strides.push_back(stride);
    }
  }

  Strided Finish() && {
    return view_.dims.rank() > 0 ? std::move(view_) : Strided{{1}, {1}, view_.offset};
  }

 private:
  Strided view_;
};

}  // namespace

Strided BroadcastView(const Shape& from, const Shape& to) {
  if (from == to) return {{to.size()}, {1}};
  const Shape strides = BroadcastStrides(from, to.rank());
  Walk walk;
  for (int64_t d = 0; d < to.rank(); ++d) walk.Add(to[d], strides[d]);
  return std::move(walk).Finish();
}

Strided ViewOf(const KernelContext& context) {
  return ViewOf(context.node(), context.input(0).shape(), context.output_shape(0),
                [&](size_t index) -> const Tensor& { return context.input(index); });
}

Strided ViewOf(const CNode& node, const Shape& shape, const Shape& result,
               const std::function<const Tensor&(size_t)>& input) {
  const PrimitivePtr primitive = node.primitive;
  if (primitive == kPrimBroadcastTo) return BroadcastView(shape, result);

  const int64_t rank = shape.rank();
  const Shape strides = BroadcastStrides(shape, rank);
  Walk walk;
  if (primitive == kPrimTranspose) {
    for (const int64_t axis : std::get<std::vector<int64_t>>(node.attrs.find("perm")->second)) {
      walk.Add(shape[(axis + rank) % rank], strides[(axis + rank) % rank]);
    }
  } else if (primitive == kPrimTile) {
    for (int64_t d = 0; d < rank; ++d) {
      walk.Add(result[d] / shape[d], 0);
      walk.Add(shape[d], strides[d]);
    }
  } else if (primitive == kPrimSlice) {
    for (int64_t d = 0; d < rank; ++d)
      walk.Add(result[d], strides[d], input(1).integer(d) * strides[d]);
  } else {
    const Slicing slicing =
        ResolveStridedSlice(shape, {input(1), input(2), input(3), input(1).size()}, node.attrs);
    for (int64_t d = 0; d < rank; ++d) {
      walk.Add(slicing.counts[d], slicing.steps[d] * strides[d], slicing.firsts[d] * strides[d]);
    }
  }
  return std::move(walk).Finish();
}

}  // namespace sporadic
