#pragma once

#include <sporadic/internal/divider.h>

#include "algorithms/row_tiles.h"

// The kernels that reduce gathered rows. A `Fold` says how: it has the types `Element`, `Weight`
// and `Total`, and `Start`, `Take`, `Merge` and `Finish`. Each tile writes the rows that lie within
// it, and leaves pieces of the others, which a second kernel merges in order.

namespace sporadic::gpu {

/// What all those kernels read and write. A row is `packs` of `kCount` elements.
template <class Fold, int kCount>
struct RowReduction {
  using Element = typename Fold::Element;
  using Weight = typename Fold::Weight;
  using Total = typename Fold::Total;
  using Elements = Pack<Element, kCount>;
  using Totals = Pack<Total, kCount>;
  using Results = Pack<decltype(Fold().Finish({}, 0)), kCount>;

  template <int kTerms>
  struct Terms {
    Elements rows[kTerms];
    Weight weights[kTerms];
  };

  __device__ Totals Start() const {
    Totals totals;
    for (int j = 0; j < kCount; ++j) totals[j] = fold.Start();
    return totals;
  }

  __device__ Totals Merge(Totals totals, const Totals& later) const {
    for (int j = 0; j < kCount; ++j) totals[j] = fold.Merge(totals[j], later[j]);
    return totals;
  }

  /// One pack of every `kStep`-th of the `count` entries from `first` on. No load waits for a
  /// branch, or for another entry.
  template <int kTerms, int kStep>
  __device__ Terms<kTerms> Load(int64_t first, int count, int64_t pack, int head) const {
    Terms<kTerms> terms;
    const int weighted = weights.empty() ? 0 : count;
    SPORADIC_UNROLL
    for (int i = 0; i < kTerms; ++i) {
      terms.weights[i] = i * kStep < weighted
                             ? weights[first * heads + head + int64_t{i} * kStep * heads]
                             : One(Weight());
    }
    std::array<int64_t, kTerms> at;
    if (takes_all) {
      SPORADIC_UNROLL
      for (int i = 0; i < kTerms; ++i) at[i] = i * kStep < count ? first + int64_t{i} * kStep : 0;
    } else {
      at = sources.template Load<kTerms, kStep>(first, count);
    }
    bool is_bad = false;
    SPORADIC_UNROLL
    for (int i = 0; i < kTerms; ++i) {
      const bool is_outside = IsOutside(at[i], table_rows);
      is_bad |= is_outside;
      if constexpr (kStep == kWarpSize) {  // A row is one element, and there may be none.
        terms.rows[i] = is_outside ? Elements{} : table[at[i]];
      } else {
        terms.rows[i] = table[(is_outside ? 0 : at[i]) * packs + pack];
      }
    }
    if (is_bad) {
      SPORADIC_KEEP_ROLLED
      for (int k = 0; k < count && k < kTerms * kStep; k += kStep) {
        if (IsOutside(sources[first + k], table_rows)) alarm(first + k);
      }
    }
    return terms;
  }

  __device__ void Write(int64_t row, int64_t terms, int64_t pack, const Totals& totals) const {
    Results result;
    for (int j = 0; j < kCount; ++j) result[j] = fold.Finish(totals[j], terms);
    output[row * packs + pack] = result;
  }

  /// Of the row that began before a tile and ends in it, and of the one that goes on after it.
  __device__ Totals& Head(int64_t tile, int64_t pack) const {
    return pieces[2 * tile * packs + pack];
  }
  __device__ Totals& Tail(int64_t tile, int64_t pack) const { return Head(tile, packs + pack); }

  Fold fold;
  Indices pointers;
  Indices sources;
  bool takes_all;
  Span<const Weight> weights;
  int heads;
  Span<const Elements> table;
  int64_t table_rows;
  int64_t packs;
  Span<Results> output;
  RowTiles tiles;
  Span<Totals> pieces;
  Alarm alarm;
};

/// A team of lanes takes a tile, and each lane one pack of its rows. Wider rows are cut into
/// panels, and the tiles of one panel come together, so that its part of the table stays in the
/// cache.
template <class Fold, int kCount>
struct ReduceTilesInTeams {
  static constexpr bool kGathers = std::is_same_v<typename Fold::Element, float>;
  static constexpr int kInFlight = kGathers ? 4 : 2;

  __device__ void operator()(int64_t thread) const {
    const auto [panel, tile] = by_tiles(thread >> lane_bits);
    const int64_t pack =
        static_cast<int64_t>(panel << lane_bits) + (thread & ((1 << lane_bits) - 1));
    if (pack >= job.packs) return;
    const TileStart start = job.tiles.starts[tile];
    const TileStart stop = job.tiles.starts[tile + 1];
    const auto rows = static_cast<int>(stop.row - start.row);
    // Entries count from the tile's start. Row `rows` is the tail, and may be empty.
    const auto end_of = [&](int row) {
      return static_cast<int>((row < rows ? job.pointers[start.row + row + 1] : stop.entry) -
                              start.entry);
    };
    const bool has_head = start.entry > job.pointers[start.row];
    // The compiler would repeat the cheaper division of a `Divider` in each turn of the loop.
    const auto head = static_cast<int>(job.heads > 1 ? pack / (job.packs / job.heads) : 0);
    auto totals = job.Start();
    // It is one loop, so that the teams of a warp keep in step whatever their rows' lengths.
    for (int row = 0, begin = 0, next = 0, end = end_of(0);;) {
      if (next < end) {
        const int count = end - next;
        const auto terms = job.template Load<kInFlight, 1>(start.entry + next, count, pack, head);
        SPORADIC_UNROLL
        for (int i = 0; i < kInFlight; ++i) {
          for (int j = 0; j < kCount && i < count; ++j)
            totals[j] = job.fold.Take(totals[j], terms.weights[i], terms.rows[i][j]);
        }
        next += kInFlight;
      }
      if (next < end) continue;
      if (row == rows) break;
      if (row == 0 && has_head) {
        job.Head(tile, pack) = totals;
      } else {
        job.Write(start.row + row, end - begin, pack, totals);
      }
      totals = job.Start();
      begin = next = end;
      end = end_of(++row);
    }
    if (stop.entry > job.pointers[stop.row]) job.Tail(tile, pack) = totals;
  }

  RowReduction<Fold, kCount> job;
  int lane_bits;
  Divider by_tiles;
};

/// For rows of one element. A warp loads a tile's terms side by side, and then shares out its rows.
template <class Fold>
struct ReduceTilesInWarps {
  using Total = typename Fold::Total;
  static constexpr int kEach = 8;
  static constexpr int kMostEntries = kEach * kWarpSize;
  static constexpr Tiling kTiling{kMostEntries - 32, 1, 32};

  __device__ void operator()(int64_t thread) const {
    const int64_t tile = thread / kWarpSize;
    const auto lane = static_cast<int>(thread % kWarpSize);
    const TileStart start = job.tiles.starts[tile];
    const TileStart stop = job.tiles.starts[tile + 1];
    const auto count = static_cast<int>(stop.entry - start.entry);
    const Span<Total> cells(WarpMemory<Total, kMostEntries>(), kMostEntries);
    const auto terms = job.template Load<kEach, kWarpSize>(start.entry + lane, count - lane, 0, 0);
    SPORADIC_UNROLL
    for (int i = 0; i < kEach; ++i)
      cells[i * kWarpSize + lane] =
          job.fold.Take(job.fold.Start(), terms.weights[i], terms.rows[i][0]);
    const auto ended = static_cast<int>(stop.row - start.row);
    const int rows = ended + (stop.entry > job.pointers[stop.row] ? 1 : 0);
    int bits = 0;
    while (bits < 5 && rows << bits <= kWarpSize / 2) ++bits;
    SyncWarp();
    for (int first = 0; first < rows; first += kWarpSize >> bits) {
      const int row = first + (lane >> bits);
      const int64_t begin = row < rows ? job.pointers[start.row + row] : stop.entry;
      const int64_t end = row < ended ? job.pointers[start.row + row + 1] : stop.entry;
      const int place = lane & ((1 << bits) - 1);
      Total total = job.fold.Start();
      for (auto k = static_cast<int>(std::max(begin, start.entry) - start.entry) + place;
           k < static_cast<int>(end - start.entry); k += 1 << bits) {
        total = job.fold.Merge(total, cells[k]);
      }
      total =
          FoldAcrossLanes(total, 1 << bits, [&](auto a, auto b) { return job.fold.Merge(a, b); });
      if (place != 0 || row >= rows) continue;
      if (row == ended) {
        job.Tail(tile, 0) = {total};
      } else if (begin < start.entry) {
        job.Head(tile, 0) = {total};
      } else {
        job.Write(start.row + row, end - begin, 0, {total});
      }
    }
    SyncWarp();
  }

  RowReduction<Fold, 1> job;
};

/// Each lane looks at one tile. Its whole warp then merges each row that was cut and ends in those.
template <class Fold, int kCount>
struct MergePieces {
  __device__ void operator()(int64_t thread) const {
    const int64_t warp = thread / kWarpSize;
    const auto lane = static_cast<int>(thread % kWarpSize);
    const uint32_t own = EndsCutRow(warp + lane * warps) ? 1U << lane : 0;
    uint32_t found = FoldAcrossLanes(own, kWarpSize, std::bit_or());
    for (int64_t tile = warp; found != 0; found /= 2, tile += warps) {
      if (found % 2 != 0) MergeRow(tile, lane);
    }
  }

  __device__ bool EndsCutRow(int64_t tile) const {
    if (tile >= job.tiles.count()) return false;
    const TileStart start = job.tiles.starts[tile];
    return job.tiles.starts[tile + 1].row != start.row && start.entry != job.pointers[start.row];
  }

  __device__ void MergeRow(int64_t tile, int lane) const {
    const TileStart start = job.tiles.starts[tile];
    const int64_t begin = job.pointers[start.row];
    const int across = 1 << lane_bits;
    const int64_t first = job.tiles.FirstOf(start.row, begin) + (lane >> lane_bits);
    const int64_t step = kWarpSize >> lane_bits;
    const auto merge = [&](const auto& a, const auto& b) { return job.Merge(a, b); };
    for (int64_t left = 0; left < job.packs; left += across) {
      const int64_t pack = std::min(left + lane % across, job.packs - 1);
      auto totals = job.Start();
      SPORADIC_UNROLL_BY_4
      for (int64_t t = first; t < tile; t += step) totals = job.Merge(totals, job.Tail(t, pack));
      totals = FoldAcrossLanes(totals, kWarpSize, merge, across);
      totals = job.Merge(totals, job.Head(tile, pack));
      if (lane < across && left + lane < job.packs)
        job.Write(start.row, job.pointers[start.row + 1] - begin, pack, totals);
    }
  }

  RowReduction<Fold, kCount> job;
  int lane_bits;
  int64_t warps;
};

/// Tiles small enough to fill a large card several times over.
inline Tiling TilingForTeams(int64_t rows, int64_t entries, int64_t packs) {
  constexpr int64_t kRowCost = 4;
  constexpr int64_t kThreadsWanted = 1 << 19;
  const int64_t teams = CeilDiv(kThreadsWanted, packs);
  const int64_t size = std::clamp<int64_t>((rows * kRowCost + entries) / teams, 16, 256);
  return {size, kRowCost, std::max<int64_t>(size / 2, 32)};
}

template <int kCount, class Fold>
void ReduceRowsInPacks(KernelContext& context, const Fold& fold, const RowGather& gather,
                       const Tensor& table, int64_t width, Tensor& output) {
  using Job = RowReduction<Fold, kCount>;
  constexpr bool kHasWarps = kCount == 1 && std::is_floating_point_v<typename Fold::Element>;
  const int64_t packs = width / kCount;
  const int64_t entries = gather.takes_all ? table.size() / width : gather.sources.size();
  const bool is_in_warps = kHasWarps && width == 1;
  const RowTiles tiles =
      CutIntoTiles(context, gather, entries,
                   is_in_warps ? ReduceTilesInWarps<Fold>::kTiling
                               : TilingForTeams(gather.pointers.size() - 1, entries, packs));
  const Job job{fold,
                gather.pointers,
                gather.sources,
                gather.takes_all,
                {static_cast<const typename Fold::Weight*>(gather.weights),
                 gather.weights != nullptr ? entries * gather.heads : 0},
                static_cast<int>(gather.heads),
                In<typename Job::Elements>(table),
                table.size() / width,
                packs,
                Out<typename Job::Results>(output),
                tiles,
                Scratch<typename Job::Totals>(
                    context, tiles.splits_rows ? Shape{tiles.count(), 2, packs}.size() : 0),
                Alarm(context)};
  const int bits = std::min(BitsBelow(packs), BitsBelow(kWarpSize));
  if (!is_in_warps) {
    ForEach(context, tiles.count() * CeilDiv(packs, 1 << bits) << bits,
            ReduceTilesInTeams<Fold, kCount>{job, bits, Divider(tiles.count())});
  } else if constexpr (kHasWarps) {
    ForEachLane(context, tiles.count() * kWarpSize, ReduceTilesInWarps<Fold>{job}, true);
  }
  if (!tiles.splits_rows) return;
  constexpr int64_t kWarpsWanted = 4096;
  const int64_t warps = std::clamp(kWarpsWanted, CeilDiv(tiles.count(), kWarpSize), tiles.count());
  ForEachLane(context, warps * kWarpSize, MergePieces<Fold, kCount>{job, bits, warps}, true);
}

/// The output has elements, in rows of `width`. So does the table, unless there are no entries.
template <class Fold>
void ReduceRows(KernelContext& context, const Fold& fold, const RowGather& gather,
                const Tensor& table, int64_t width, Tensor& output) {
  if constexpr (std::is_floating_point_v<typename Fold::Total>) {
    constexpr int kWidest = 16 / sizeof(typename Fold::Total);
    if (width / gather.heads % kWidest == 0)
      return ReduceRowsInPacks<kWidest>(context, fold, gather, table, width, output);
  }
  ReduceRowsInPacks<1>(context, fold, gather, table, width, output);
}

}  // namespace sporadic::gpu
