#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

class Count final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    counting_ = {context.attr<bool>("binary_output"), context.attr<int64_t>("minlength"),
                 context.attr<int64_t>("maxlength")};
  }

  void Launch(KernelContext& context) const override {
    const Coordinates x = CheckedCoo(context);
    const std::span<const int64_t> values = AsInt64(context, IndexInput(context, 1));
    const int64_t width = Width(context, values);
    const auto counted = Select(context, x.size, [=](int64_t n) { return values[n] < width; });

    const Shape dims = x.rank == 1 ? Shape{width} : Shape{x.dims[0], width};
    const int64_t rank = dims.rank();
    int64_t* const hits = context.Scratch<int64_t>(std::ssize(counted) * rank).data();
    ForEach(context, std::ssize(counted), [&](int64_t i) {
      hits[i * rank] = x[counted[i]][0];
      hits[i * rank + rank - 1] = values[counted[i]];
    });
    const Coordinates hit_bins{hits, std::ssize(counted), rank, dims};
    const Groups bins = FindRuns(context, hit_bins, rank);

    const auto firsts =
        Tabulate<int64_t>(context, bins.size(), [=](int64_t g) { return bins.first(g); });
    CopyRows(context, hit_bins, {firsts}, bins.size(),
             MutableData<int64_t>(context.AllocateOutput(0, {bins.size(), rank})));
    SetTotals(context, bins, counted);
    SetDims(context, 2, dims);
  }

 private:
  int64_t Width(const KernelContext& context, std::span<const int64_t> values) const {
    const int64_t count = std::ssize(values);
    if (const auto n = FindFirst(context, 0, count, [=](int64_t i) { return values[i] < 0; })) {
      Fail("values[{}] = {} is negative", *n, values[*n]);
    }
    if (counting_.maxlength >= 0) return counting_.maxlength;
    const int64_t largest = Largest(context, count, 0, [=](int64_t i) { return values[i]; });
    if (largest == INT64_MAX)
      Fail("values holds {}, so the last dim would be beyond int64", largest);
    return std::max(largest + 1, counting_.minlength);
  }

  void SetTotals(KernelContext& context, const Groups& bins,
                 std::span<const int64_t> counted) const {
    const Tensor& weights = context.input(3);
    Tensor& totals = context.AllocateOutput(1, {bins.size()});
    if (!counting_.binary_output && weights.size() > 0) {
      const auto entries = Tabulate<int64_t>(context, std::ssize(counted),
                                             [=](int64_t i) { return counted[bins.order[i]]; });
      return SumGroups(context, {bins.pointers, {entries}}, weights, totals);
    }
    Dispatch<dtypes::kIndex | DType::kFloat32 | DType::kFloat64>(totals.dtype(), [&]<class T>() {
      ForEach(context, bins.size(), [&, out = MutableData<T>(totals)](int64_t g) {
        out[g] =
            static_cast<T>(counting_.binary_output ? 1 : bins.pointers[g + 1] - bins.pointers[g]);
      });
    });
  }

  ops::Counting counting_;
};

const KernelRegistration kCooCountKernel(kPrimSparseCountSparseOutput, kCpu, MakeKernel<Count>());

}  // namespace
}  // namespace sporadic::cpu
