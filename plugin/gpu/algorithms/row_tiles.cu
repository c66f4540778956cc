#include "algorithms/row_tiles.h"

#include "algorithms/elements.h"

namespace sporadic::gpu {
namespace {

/// The pointers may be bad, as the same kernel checks them.
__device__ TileStart FindStart(const Indices& pointers, Tiling tiling, int64_t work) {
  const int64_t row =
      PartitionPoint(1, pointers.size(),
                     [&](int64_t r) { return pointers[r] <= work - r * tiling.row_cost; }) -
      1;
  const int64_t begin = pointers[row];
  if (row + 1 == pointers.size() ||
      pointers[row + 1] <= Apply(Function::kAdd, begin, tiling.longest_whole))
    return {row, begin};
  return {row, std::min(work - row * tiling.row_cost, pointers[row + 1])};
}

Span<TileStart> FindStarts(KernelContext& context, const RowGather& gather, int64_t entries,
                           Tiling tiling) {
  const Indices pointers = gather.pointers;
  const bool screens = gather.checks_pointers && IsHasty(context);
  if (gather.checks_pointers && !screens) CheckPointers(context, pointers, entries);
  const int64_t work = (pointers.size() - 1) * tiling.row_cost + entries;
  const Span<TileStart> starts = Scratch<TileStart>(context, CeilDiv(work, tiling.size) + 1);
  const Alarm alarm(context);
  ForEach(context, starts.size() + (screens ? pointers.size() : 0), [=] __device__(int64_t i) {
    if (i < starts.size()) {
      starts[i] = FindStart(pointers, tiling, i * tiling.size);
    } else if (IsBadPointer(pointers, i - starts.size(), entries)) {
      alarm(i);
    }
  });
  return starts;
}

}  // namespace

RowTiles CutIntoTiles(KernelContext& context, const RowGather& gather, int64_t entries,
                      Tiling tiling) {
  if (gather.kept_tiles != nullptr) {
    const KeptTiles& kept = gather.kept_tiles->Get([&] {
      const Span<TileStart> starts = FindStarts(context, gather, entries, tiling);
      return KeptTiles{Lasting(context, TensorAt(starts.data(), DType::kInt64, {starts.size(), 2})),
                       tiling.size, entries,
                       LongestRow(context, gather.pointers) > tiling.longest_whole};
    });
    // The size follows from the table's width, which may change.
    if (kept.size == tiling.size && kept.entries == entries)
      return {In<TileStart>(kept.starts), tiling, kept.splits_rows};
  }
  return {FindStarts(context, gather, entries, tiling), tiling, entries > tiling.longest_whole};
}

}  // namespace sporadic::gpu
