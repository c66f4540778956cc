#include <sporadic/ops/lookup.h>

#include "algorithms/folds.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

void FindDistinct(KernelContext& context) {
  const Tensor& x = context.input(0);
  const bool has_nans = dtypes::kFloat.contains(x.dtype());
  const Ints keys = Keys(context, x, UINT64_MAX);
  const Sorted sorted = SortPairs(context, keys, Iota(context, x.size()), KeyBits(x.dtype()));
  const Ints firsts = Tabulate(context, x.size(), [=] __device__(int64_t i) {
    return has_nans && keys[i] == -1 ? i : sorted.values[FindKey(sorted.keys, keys[i])];
  });
  const Ints places =
      PointersOfLengths(context, x.size(), [=] __device__(int64_t i) { return firsts[i] == i; });
  TakeOutput(context, 0, x, NonEmptyRows(context, places));
  SetIndices(context, 1, x.shape(), [=] __device__(int64_t i) { return places[firsts[i]]; });
}

void CountBins(KernelContext& context) {
  const Indices array = context.input(0);
  const Tensor& weights = context.input(2);
  Check(
      context, array.size(), [=] __device__(int64_t i) { return array[i] < 0; },
      "element {} of array is {}, which is negative",
      [=] __device__(int64_t i, Numbers numbers) { numbers(i, array[i]); });
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const int64_t all = result.size();
  const int64_t bins = result.dim(result.rank() - 1);
  const int64_t width = context.input(0).dim(result.rank() - 1);
  const Ints keys = Tabulate(context, array.size(), [=] __device__(int64_t i) {
    return array[i] >= bins ? all : i / width * bins + array[i];
  });
  const Groups groups = GroupKept(context, keys, all);
  const bool is_binary = AttrOf<bool>(context, "binary_output");
  if (weights.size() > 0 && !is_binary)
    return FoldGroups(context, Function::kAdd, groups, weights, result);
  const Reals out(result);
  ForEach(context, all, [=] __device__(int64_t g) {
    out.Set(g, std::min(groups.length(g), is_binary ? 1 : INT64_MAX));
  });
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

void LookUp(KernelContext& context) {
  const Tensor& keys = context.input(1);
  const Ints wanted = Keys(context, context.input(0));
  const Sorted sorted =
      SortPairs(context, Keys(context, keys), Iota(context, keys.size()), KeyBits(keys.dtype()));
  const Elements values(context.input(2));
  const Elements fallback(context.input(3));
  const Elements out(context.AllocateOutput(0));
  ForEach(context, out.size(), [=] __device__(int64_t i) {
    const int64_t place = FindKey(sorted.keys, wanted[i]);
    place < 0 ? out.Set(i, fallback, 0) : out.Set(i, values, sorted.values[place]);
  });
}

const KernelRegistration kLookupKernels[] = {
    OnGpu(kPrimUnique, FindDistinct),
    OnGpu(kPrimBincount, CountBins),
    OnGpu(kPrimBucketize, FindBuckets),
    OnGpu(kPrimLookup, LookUp),
};

}  // namespace
}  // namespace sporadic::gpu
