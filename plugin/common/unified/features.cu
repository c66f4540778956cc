#include <sporadic/ops/coo.h>
#include <sporadic/ops/lookup.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

/// The size of each group, or with `is_binary` whether it has items.
void WriteCounts(KernelContext& context, const Groups& groups, bool is_binary, Tensor& result) {
  const Span<int64_t> counts = Tabulate(context, groups.size(), [=] __device__(int64_t g) {
    return std::min<int64_t>(groups.length(g), is_binary ? 1 : INT64_MAX);
  });
  ConvertAll(context, TensorAt(counts.data(), DType::kInt64, result.shape()), result);
}

void CountBins(KernelContext& context) {
  const Indices array = IndexInput(context, 0);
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
  const auto key = [=] __device__(int64_t i) {
    return array[i] >= bins ? all : i / width * bins + array[i];
  };
  const Groups groups = bins == all ? GroupIds(context, context.input(0), bins)
                                    : GroupKept(context, Tabulate(context, array.size(), key), all);
  const bool is_binary = AttrOf<bool>(context, "binary_output");
  if (weights.size() == 0 || is_binary) return WriteCounts(context, groups, is_binary, result);
  FoldGroups(context, Function::kAdd, groups, weights, result);
}

int64_t CountWidth(KernelContext& context, Ints values) {
  Check(
      context, std::ssize(values), [=] __device__(int64_t n) { return values[n] < 0; },
      "values[{}] = {} is negative",
      [=] __device__(int64_t n, Numbers numbers) { numbers(n, values[n]); });
  if (const int64_t width = AttrOf<int64_t>(context, "maxlength"); width >= 0) return width;
  const int64_t largest =
      Largest(context, std::ssize(values), [=] __device__(int64_t n) { return values[n]; });
  if (largest == INT64_MAX)
    Refuse("values holds {}, so the last dim would be beyond int64", largest);
  return std::max(largest + 1, AttrOf<int64_t>(context, "minlength"));
}

void CountValues(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Ints values = AsInt64(context, IndexInput(context, 1));
  const int64_t width = CountWidth(context, values);
  const Ints counted =
      Select(context, x.size, [=] __device__(int64_t n) { return values[n] < width; });

  const Shape dims = x.rank == 1 ? Shape{width} : Shape{context.input(2).integer(0), width};
  const int64_t rank = dims.rank();
  const Span<int64_t> hits = Scratch<int64_t>(context, std::ssize(counted) * rank);
  ForEach(context, std::ssize(counted), [=] __device__(int64_t i) {
    hits[i * rank] = x(counted[i], 0);
    hits[i * rank + rank - 1] = values[counted[i]];
  });
  const Coordinates hit_bins{hits, std::ssize(counted), rank};
  const Groups bins = FindRuns(context, hit_bins, dims);
  SetRows(context, 0, hit_bins, {FirstItems(context, bins)}, bins.size());
  SetDims(context, 2, dims);

  const Tensor& weights = context.input(3);
  Tensor& totals = context.AllocateOutput(1, {bins.size()});
  const bool is_binary = AttrOf<bool>(context, "binary_output");
  if (weights.size() == 0 || is_binary) return WriteCounts(context, bins, is_binary, totals);
  SumGroups(context, {bins.pointers, Compose(context, {counted}, bins.order)}, weights, totals);
}

const KernelRegistration kUnifiedFeatureKernels[] = {
    OnDevice(kPrimBincount, CountBins),
    OnDevice(kPrimSparseCountSparseOutput, CountValues),
};

}  // namespace

Ints CheckedFeatureRows(KernelContext& context, size_t k) {
  const std::string name = ElementName("indices", k);
  const Shape dims = DimsIn(context.input(2, k));
  const Ints rows =
      Column(context, CheckedCoordinates(context, name, context.input(0, k), dims), 0);
  CheckSortedInRange(context, {"the row of " + name, rows}, {dims[0], "the batch size"});
  return rows;
}

}  // namespace sporadic::SPORADIC_DEVICE
