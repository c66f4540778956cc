#include <sporadic/internal/cross_hash.h>
#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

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
    batch.columns.push_back({In<int64_t>(context.input(1, k)), CheckedFeatureRows(context, k), -1});
    batch.size = context.input(2, k).integer(0);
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
  const auto is_empty = [](const FeatureColumn& column) { return column.codes.empty(); };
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
  Check(context, rows.size(), count_crosses, kTooManyCrossesMessage,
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

const KernelRegistration kCrossKernel = OnDevice(kPrimSparseCross, HashedCross);

}  // namespace
}  // namespace sporadic::gpu
