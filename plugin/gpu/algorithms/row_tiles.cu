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

/// It reports bad pointers if it `screens` them, and a row that is cut unless it `may_cut`.
void FindStarts(KernelContext& context, Indices pointers, int64_t entries, Tiling tiling,
                bool screens, bool may_cut, Span<TileStart> starts) {
  const int64_t count = starts.size() + (screens ? pointers.size() : 0);
  FindFirst(context, 0, count, [=] __device__(int64_t i) {
    if (i >= starts.size()) return IsBadPointer(pointers, i - starts.size(), entries);
    const TileStart start = starts[i] = FindStart(pointers, tiling, i * tiling.size);
    return !may_cut && start.entry != pointers[start.row];
  });
}

RowTiles CutAnew(KernelContext& context, const RowGather& gather, int64_t entries, Tiling tiling) {
  const Indices pointers = gather.pointers;
  const bool screens = gather.checks_pointers && IsHasty(context);
  if (gather.checks_pointers && !screens) CheckPointers(context, pointers, entries);
  const int64_t work = (pointers.size() - 1) * tiling.row_cost + entries;
  const Span<TileStart> starts = Scratch<TileStart>(context, CeilDiv(work, tiling.size) + 1);
  const auto find = [&](bool may_cut) {
    FindStarts(context, pointers, entries, tiling, screens, may_cut, starts);
  };
  const bool may_be_long = entries > tiling.longest_whole;
  if (may_be_long &&
      QueueOf(context).Guess(context.node(), Hope::kRowsAreShort, [&] { find(false); })) {
    return {starts, tiling, false};
  }
  find(true);
  return {starts, tiling, may_be_long};
}

}  // namespace

RowTiles CutIntoTiles(KernelContext& context, const RowGather& gather, int64_t entries,
                      Tiling tiling) {
  if (gather.kept_tiles != nullptr) {
    const KeptTiles& kept = gather.kept_tiles->Get([&] {
      const RowTiles tiles = CutAnew(context, gather, entries, tiling);
      const Tensor starts = TensorAt(const_cast<TileStart*>(tiles.starts.data()), DType::kInt64,
                                     {tiles.starts.size(), 2});
      return KeptTiles{Lasting(context, starts), tiling, entries, tiles.splits_rows};
    });
    // The tiling follows from the table's width, which may change.
    if (kept.tiling == tiling && kept.entries == entries)
      return {In<TileStart>(kept.starts), tiling, kept.splits_rows};
  }
  return CutAnew(context, gather, entries, tiling);
}

}  // namespace sporadic::gpu
