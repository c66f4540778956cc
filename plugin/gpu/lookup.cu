#include <sporadic/internal/prepared.h>
#include <sporadic/ops/lookup.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

void FindDistinct(KernelContext& context) {
  const Tensor& x = context.input(0);
  const bool has_nans = dtypes::kFloat.contains(x.dtype());
  const Ints keys = Keys(context, x, UINT64_MAX);
  const Sorted sorted = SortUnlessSorted(context, keys, KeyBits(x.dtype()));
  const Ints firsts = Tabulate(context, x.size(), [=] __device__(int64_t i) {
    return has_nans && keys[i] == -1 ? i : sorted.order[FindKey(sorted.keys, keys[i])];
  });
  const Ints places =
      PointersOfLengths(context, x.size(), [=] __device__(int64_t i) { return firsts[i] == i; });
  TakeOutput(context, 0, x, NonEmptyRows(context, places));
  SetIndices(context, 1, x.shape(), [=] __device__(int64_t i) { return places[firsts[i]]; });
}

template <class Float>
void FindBucketsOf(KernelContext& context) {
  const auto& given = AttrOf<std::vector<double>>(context, "boundaries");
  const Span<const Float> boundaries =
      Upload(context, std::vector<Float>(given.begin(), given.end()));
  const Span<const Float> x = In<Float>(Converted(context, context.input(0), DTypeOf<Float>()));
  Generate(context, Out<int32_t>(context.AllocateOutput(0)), [=] __device__(int64_t i) {
    return static_cast<int32_t>(
        PartitionPoint(0, boundaries.size(), [&](int64_t k) { return !(x[i] < boundaries[k]); }));
  });
}

void FindBuckets(KernelContext& context) {
  (context.input(0).dtype() == DType::kFloat64 ? FindBucketsOf<double>
                                               : FindBucketsOf<float>)(context);
}

/// The `Keys` of a vocabulary in order, and the position of each.
Sorted SortVocabulary(KernelContext& context, const Tensor& keys) {
  return SortUnlessSorted(context, Keys(context, keys), KeyBits(keys.dtype()));
}

template <class T>
void LookUpEach(KernelContext& context, Span<const T> wanted, Sorted sorted) {
  const Elements values(context.input(2));
  const Elements fallback(context.input(3));
  const Elements out(context.AllocateOutput(0));
  ForEach(context, out.size(), [=] __device__(int64_t i) {
    const int64_t place = FindKey(sorted.keys, static_cast<int64_t>(KeyOf(wanted[i], 0)));
    place < 0 ? out.Set(i, fallback, 0) : out.Set(i, values, sorted.order[place]);
  });
}

class VocabularyLookup final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    is_constant_ = AreConstant(context.node(), {1});
  }

  void Launch(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    const Sorted sorted = Vocabulary(context);
    DispatchNumber<kRealOrBool>(x.dtype(),
                                [&]<class T>() { LookUpEach(context, In<T>(x), sorted); });
  }

 private:
  Sorted Vocabulary(KernelContext& context) const {
    if (!is_constant_) return SortVocabulary(context, context.input(1));
    const auto& [keys, places] = kept_.Get([&] {
      const Sorted sorted = SortVocabulary(context, context.input(1));
      return std::pair(Lasting(context, sorted.keys), Lasting(context, sorted.order.positions));
    });
    return {In<int64_t>(keys), {In<int64_t>(places)}};
  }

  bool is_constant_ = false;
  Prepared<std::pair<Tensor, Tensor>> kept_;
};

const KernelRegistration kLookupKernels[] = {
    OnDevice(kPrimUnique, FindDistinct),
    OnDevice(kPrimBucketize, FindBuckets),
    OnDevice(kPrimLookup, MakeKernel<VocabularyLookup>()),
};

}  // namespace
}  // namespace sporadic::gpu
