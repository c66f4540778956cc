#include <sporadic/internal/cross_hash.h>
#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

constexpr DTypeSet kTotals = dtypes::kIndex | DType::kFloat32 | DType::kFloat64;

int64_t CountWidth(KernelContext& context, Indices values) {
  Check(
      context, values.size(), [=] __device__(int64_t n) { return values[n] < 0; },
      "values[{}] = {} is negative",
      [=] __device__(int64_t n, Numbers numbers) { numbers(n, values[n]); });
  if (const int64_t width = AttrOf<int64_t>(context, "maxlength"); width >= 0) return width;
  const int64_t largest =
      Largest(context, values.size(), [=] __device__(int64_t n) { return values[n]; });
  if (largest == INT64_MAX)
    throw Error("values holds " + std::to_string(largest) +
                ", so the last dim would be beyond int64");
  return std::max(largest + 1, AttrOf<int64_t>(context, "minlength"));
}

template <class T>
void WriteCounts(KernelContext& context, Groups bins, bool is_binary, Span<T> out) {
  Generate(context, out,
           [=] __device__(int64_t g) { return static_cast<T>(is_binary ? 1 : bins.length(g)); });
}

void Count(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Indices values = context.input(1);
  const int64_t width = CountWidth(context, values);
  const Ints counted =
      Select(context, x.size, [=] __device__(int64_t n) { return values[n] < width; });
  const Shape dims = x.rank == 1 ? Shape{width} : Shape{context.input(2).integer(0), width};
  const int64_t rank = dims.rank();
  const Ints hits = Tabulate(context, counted.size() * rank, [=] __device__(int64_t i) {
    return i % rank == rank - 1 ? values[counted[i / rank]] : x(counted[i / rank], 0);
  });
  const Coordinates hit_bins{hits, counted.size(), rank};
  const Groups bins = Trimmed(context, FindRuns(context, hit_bins, dims));
  SetRows(context, 0, hit_bins,
          Tabulate(context, bins.size(), [=] __device__(int64_t g) { return bins.first(g); }));
  SetDims(context, 2, dims);

  const Tensor& weights = context.input(3);
  Tensor& totals = context.AllocateOutput(1, {bins.size()});
  const bool is_binary = AttrOf<bool>(context, "binary_output");
  if (!is_binary && weights.size() > 0)
    return SumGroups(context, bins, Taken(context, weights, counted), totals);
  DispatchNumber<kTotals>(
      totals.dtype(), [&]<class T>() { WriteCounts(context, bins, is_binary, Out<T>(totals)); });
}

struct FeatureColumn {
  Ints codes;
  Ints rows;      // Of a sparse column's entries.
  int64_t width;  // Of a dense column; -1 for a sparse one.

  __device__ int64_t start(int64_t row) const {
    return width < 0 ? CountBelow(rows, row) : row * width;
  }
};

struct Batch {
  int64_t size = 0;
  std::vector<FeatureColumn> columns;
};

Batch CheckedColumns(KernelContext& context) {
  Batch batch;
  for (size_t k = 0; k < context.list_size(0); ++k) {
    const std::string name = ElementName("indices", k);
    const Shape dims = DimsIn(context.input(2, k));
    const Ints rows =
        Column(context, CheckedCoordinates(context, name, context.input(0, k), dims), 0);
    CheckSortedInRange(context, "the row of " + name, rows, {dims[0], "the batch size"});
    batch.size = dims[0];
    batch.columns.push_back({In<int64_t>(context.input(1, k)), rows, -1});
  }
  for (size_t k = 0; k < context.list_size(3); ++k) {
    batch.size = context.input(3, k).dim(0);
    batch.columns.push_back({In<int64_t>(context.input(3, k)), {}, context.input(3, k).dim(1)});
  }
  return batch;
}

/// The rows that can have crosses. A batch may be far larger than its entries, so with a sparse
/// column these are the rows of its entries, where -1 stands for a repeat.
Ints CandidateRows(KernelContext& context, const Batch& batch) {
  const auto is_empty = [](const FeatureColumn& column) { return column.codes.size() == 0; };
  if (batch.columns.empty() || std::any_of(batch.columns.begin(), batch.columns.end(), is_empty))
    return {};
  if (batch.columns[0].width >= 0) return Iota(context, batch.size);
  const Ints rows = batch.columns[0].rows;
  return Tabulate(context, rows.size(), [=] __device__(int64_t n) {
    return n > 0 && rows[n] == rows[n - 1] ? -1 : rows[n];
  });
}

void HashedCross(KernelContext& context) {
  const Batch batch = CheckedColumns(context);
  const Span<const FeatureColumn> columns = Upload(context, batch.columns);
  const Ints rows = CandidateRows(context, batch);
  const Span<int64_t> counts = Scratch<int64_t>(context, rows.size());
  const auto count_crosses = [=] __device__(int64_t r) {
    int64_t count = rows[r] < 0 ? 0 : 1;
    bool overflows = false;
    for (int64_t k = 0; k < columns.size() && count > 0; ++k) {
      const int64_t features = columns[k].start(rows[r] + 1) - columns[k].start(rows[r]);
      overflows = features > 0 && (overflows || count > INT64_MAX / features);
      count = overflows ? 1 : count * features;
    }
    counts[r] = count;
    return overflows;
  };
  Check(context, rows.size(), count_crosses, "row {} has more crosses than int64 can count",
        [=] __device__(int64_t r, Numbers numbers) { numbers(rows[r]); });
  const Ints pointers =
      PointersOfLengths(context, rows.size(), [=] __device__(int64_t r) { return counts[r]; });
  const int64_t total = Total(context, pointers);
  SetDims(context, 2, {batch.size, LongestRow(context, pointers)});

  const Span<int64_t> indices = Out<int64_t>(context.AllocateOutput(0, {total, 2}));
  const Span<int64_t> hashes = Out<int64_t>(context.AllocateOutput(1, {total}));
  const auto key = static_cast<uint64_t>(AttrOf<int64_t>(context, "hash_key"));
  const int64_t buckets = AttrOf<int64_t>(context, "num_buckets");
  ForEach(context, total, [=] __device__(int64_t cross) {
    const int64_t r = RowOf(pointers, cross);
    const int64_t place = cross - pointers[r];
    uint64_t hash = key;
    for (int64_t k = 0, period = counts[r]; k < columns.size(); ++k) {
      const int64_t first = columns[k].start(rows[r]);
      const int64_t features = columns[k].start(rows[r] + 1) - first;
      period /= features;
      hash = Absorb(hash, Scramble(columns[k].codes[first + place / period % features]));
    }
    indices[2 * cross] = rows[r];
    indices[2 * cross + 1] = place;
    hashes[cross] =
        static_cast<int64_t>(hash % static_cast<uint64_t>(buckets > 0 ? buckets : INT64_MAX));
  });
}

const KernelRegistration kCooFeatureKernels[] = {
    OnGpu(kPrimSparseCountSparseOutput, Count),
    OnGpu(kPrimSparseCross, HashedCross),
};

}  // namespace
}  // namespace sporadic::gpu
