#include "algorithms/row_reduction.h"
#include "kernels.h"

// The softmax of rows of any lengths. One reduction finds both the largest score and the sum.

namespace sporadic::gpu {
namespace {

/// The fold of a `RowReduction`.
template <class Float>
struct SummingPowers {
  using Element = Float;
  using Weight = Float;
  struct Total {
    Float largest;
    Float sum;  ///< Of `exp(score - largest)`.
  };

  __device__ Total Start() const { return {-INFINITY, 0}; }
  __device__ Total Take(Total total, Float /*weight*/, Float score) const {
    return Merge(total, {score, score == INFINITY ? NAN : 1});
  }
  __device__ Total Merge(Total a, Total b) const {
    const Total high = a.largest < b.largest ? b : a;
    const Total low = a.largest < b.largest ? a : b;
    // Two scores of minus infinity must not spoil a row that has others.
    const Float gap = low.largest == high.largest ? 0 : low.largest - high.largest;
    return {high.largest, high.sum + low.sum * std::exp(gap)};
  }
  __device__ Total Finish(Total total, int64_t /*terms*/) const { return total; }
};

template <class Float>
void ShareWithinGroups(KernelContext& context, Groups groups, Indices group_of,
                       const Tensor& scores, const Tensor& epsilon, Tensor& result) {
  using Total = typename SummingPowers<Float>::Total;
  const int64_t heads = scores.size() / scores.dim(0);
  Tensor table = ScratchTensor(context, scores.dtype(), {groups.size(), heads, 2});
  ReduceRows(context, SummingPowers<Float>(), RowsInGroups(groups), scores, heads, table);
  const Span<const Total> totals = In<Total>(table);
  const Span<const Float> in = In<Float>(scores);
  const Span<const Float> more = epsilon.defined() ? In<Float>(epsilon) : Span<const Float>();
  const Divider by_item(heads);
  Generate(context, Out<Float>(result), [=] __device__(int64_t i) {
    const Divider::Result at = by_item(i);
    const auto item = static_cast<int64_t>(at.quotient);
    const int64_t group = group_of.size() > 0 ? group_of[item] : RowOf(groups.pointers, item);
    const Total total = totals[group * heads + at.remainder];
    return std::exp(in[i] - total.largest) / (total.sum + (more.empty() ? 0 : more[0]));
  });
}

}  // namespace

void SoftmaxOfGroups(KernelContext& context, const Groups& groups, const Indices& group_of,
                     const Tensor& scores, const Tensor& epsilon, Tensor& result) {
  DispatchNumber<kWorkingFloats>(scores.dtype(), [&]<class Float>() {
    ShareWithinGroups<Float>(context, groups, group_of, scores, epsilon, result);
  });
}

void Softmax(KernelContext& context, Pointers rows, const Tensor& logits, Tensor& result) {
  if (logits.size() == 0 || rows.size() == 1) return;
  // A copy of `logits` would share its buffer, which `result` could then not write.
  const bool is_half = dtypes::kHalf.contains(logits.dtype());
  const Tensor widened = is_half ? Widened(context, logits) : Tensor();
  WriteWidened(context, result, [&](Tensor& wide) {
    SoftmaxOfGroups(context, {rows, {}}, {}, is_half ? widened : logits, {}, wide);
  });
}

}  // namespace sporadic::gpu
