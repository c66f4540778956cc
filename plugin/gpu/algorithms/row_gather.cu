#include "algorithms/row_gather.h"

#include <bit>

// A team of lanes sums one stretch of entries: across it lanes take neighbouring 16-byte packs of
// the table's row, and along it every n-th entry. A short row is one stretch. A long row is cut
// where the entries' tiles end, and its pieces are then added in order.

namespace sporadic::gpu {
namespace {

constexpr int64_t kTile = 256;

template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T elements[kCount];
};

struct Stretch {
  int64_t begin = 0;
  int64_t end = 0;
  bool exists = false;
};

__device__ Stretch WholeRow(const Indices& pointers, int64_t row) {
  const int64_t begin = pointers[row];
  const int64_t end = pointers[row + 1];
  return end - begin <= kTile ? Stretch{begin, end, true} : Stretch{};
}

/// A tile meets at most two long rows. Piece 2t is of the one that reaches into tile t from before
/// it, and piece 2t + 1 of the one that starts in it.
__device__ int64_t RowOfPiece(const RowGather& gather, int64_t piece) {
  const int64_t first = piece / 2 * kTile;
  const int64_t last = std::min(first + kTile, gather.sources.size()) - 1;
  const int64_t row = RowOf(gather.pointers, piece % 2 == 0 ? first : last);
  if (row + 1 == gather.pointers.size()) return -1;  // Sources may follow the last row.
  const bool starts_here = gather.pointers[row] >= first;
  return WholeRow(gather.pointers, row).exists || starts_here != (piece % 2 == 1) ? -1 : row;
}

__device__ Stretch PieceOfRow(const RowGather& gather, int64_t piece) {
  const int64_t row = RowOfPiece(gather, piece);
  if (row < 0) return {};
  const int64_t first = piece / 2 * kTile;
  return {std::max(first, gather.pointers[row]), std::min(first + kTile, gather.pointers[row + 1]),
          true};
}

template <class T, int kCount>
struct StretchSums {
  using Sum = Accumulator<T>;

  __device__ void operator()(int64_t thread) const {
    const auto across = static_cast<int>(thread & (lanes_across - 1));
    const auto along = static_cast<int>(thread >> across_bits & (lanes_along - 1));
    const int64_t team = thread >> (across_bits + along_bits);
    const int64_t job = panels == 1 ? team : team / panels;
    const int64_t pack = (team - job * panels) * lanes_across + across;
    Stretch stretch;
    if (job < jobs && pack < packs)
      stretch = sums_pieces ? PieceOfRow(gather, job) : WholeRow(gather.pointers, job);

    Pack<Sum, kCount> sums = SumLane(stretch.begin + along, stretch.end, pack);
    for (int mask = lanes_across; mask < lanes_across * lanes_along; mask *= 2) {
      const Pack<Sum, kCount> other = ShuffleXor(sums, mask);
      for (int j = 0; j < kCount; ++j) sums.elements[j] = sums.elements[j] + other.elements[j];
    }
    if (!stretch.exists || along != 0) return;
    if (sums_pieces) {
      pieces[job * packs + pack] = sums;
      return;
    }
    Pack<T, kCount> result;
    for (int j = 0; j < kCount; ++j) {
      result.elements[j] =
          static_cast<T>(Divide(sums.elements[j], gather.divisor, stretch.end - stretch.begin));
    }
    output[job * packs + pack] = result;
  }

  __device__ Pack<Sum, kCount> SumLane(int64_t begin, int64_t end, int64_t pack) const {
    // Each step first issues the loads of several entries, so that their latencies overlap.
    constexpr int kInFlight = 4;
    Pack<Sum, kCount> sums{};
    for (int64_t first = begin; first < end; first += int64_t{kInFlight} * lanes_along) {
      Pack<T, kCount> rows[kInFlight] = {};
      for (int i = 0; i < kInFlight; ++i) {
        const int64_t k = first + int64_t{i} * lanes_along;
        if (k >= end) continue;
        const int64_t source = gather.sources[k];
        if (IsOutside(source, table_rows)) {
          AtomicMin(&record->first_bad, k);
        } else {
          rows[i] = table[source * packs + pack];
        }
      }
      for (int i = 0; i < kInFlight; ++i) {
        const int64_t k = first + int64_t{i} * lanes_along;
        if (k >= end) continue;
        for (int j = 0; j < kCount; ++j) {
          const Sum term(rows[i].elements[j]);
          sums.elements[j] =
              sums.elements[j] + (weights.data() == nullptr ? term : weights[k] * term);
        }
      }
    }
    return sums;
  }

  RowGather gather;
  Span<const Sum> weights;
  Span<const Pack<T, kCount>> table;
  Span<Pack<T, kCount>> output;
  Span<Pack<Sum, kCount>> pieces;
  FaultRecord* record;
  int64_t table_rows;
  int64_t packs;  // In a row.
  int64_t panels = 0;
  int64_t jobs = 0;
  int lanes_across = 0;
  int lanes_along = 0;
  int across_bits = 0;
  int along_bits = 0;
  bool sums_pieces = false;
};

/// Sizes the teams for stretches of about `length` entries.
template <class Sums>
void LaunchTeams(KernelContext& context, Sums sums, int64_t jobs, int64_t length) {
  constexpr int kWarpBits = 5;
  sums.across_bits = std::min(BitsBelow(sums.packs), kWarpBits);
  sums.along_bits = std::min(BitsBelow(length / 4), kWarpBits - sums.across_bits);
  sums.lanes_across = 1 << sums.across_bits;
  sums.lanes_along = 1 << sums.along_bits;
  sums.panels = CeilDiv(sums.packs, sums.lanes_across);
  sums.jobs = jobs;
  const int64_t lanes = jobs * sums.panels * sums.lanes_across * sums.lanes_along;
  ForEachLane(context, CeilDiv(lanes, kWarpSize) * kWarpSize, sums, sums.lanes_along > 1);
}

template <class T>
void AddPieces(KernelContext& context, RowGather gather, Span<const Accumulator<T>> pieces,
               int64_t width, Span<T> output) {
  ForEach(context, pieces.size() / 2, [=] __device__(int64_t i) {
    const int64_t tile = i / width;
    const int64_t column = i % width;
    const int64_t row = RowOfPiece(gather, 2 * tile + 1);
    if (row < 0) return;
    const int64_t end = gather.pointers[row + 1];
    Accumulator<T> sum = pieces[(2 * tile + 1) * width + column];
    for (int64_t next = tile + 1; next * kTile < end; ++next)
      sum = sum + pieces[2 * next * width + column];
    output[row * width + column] =
        static_cast<T>(Divide(sum, gather.divisor, end - gather.pointers[row]));
  });
}

template <class T, int kCount>
void GatherPacks(KernelContext& context, const RowGather& gather, const Tensor& table,
                 Tensor& output) {
  using Sum = Accumulator<T>;
  const int64_t entries = gather.sources.size();
  const int64_t rows = output.dim(0);
  const int64_t width = output.size() / rows;
  const int64_t pieces = entries > kTile ? 2 * CeilDiv(entries, kTile) : 0;
  StretchSums<T, kCount> sums{
      gather,
      {static_cast<const Sum*>(gather.weights), entries},
      In<Pack<T, kCount>>(table),
      Out<Pack<T, kCount>>(output),
      Scratch<Pack<Sum, kCount>>(context, Shape{pieces, width / kCount}.size()),
      QueueOf(context).record(),
      table.dim(0),
      width / kCount};
  LaunchTeams(context, sums, rows, entries / rows);
  sums.sums_pieces = true;
  LaunchTeams(context, sums, pieces, kTile);
  AddPieces<T>(context, gather, {reinterpret_cast<const Sum*>(sums.pieces.data()), pieces * width},
               width, Out<T>(output));
}

}  // namespace

void GatherRows(KernelContext& context, const RowGather& gather, const Tensor& table,
                Tensor& output) {
  const Bound bound{table.dim(0), gather.source_bound};
  const Indices sources = gather.sources;
  if (output.size() == 0) return CheckInRange(context, sources, bound);
  DispatchSummed(table.dtype(), [&]<class T>() {
    constexpr int kWidest = std::min<int>(16 / sizeof(T), 8);
    if (output.size() / output.dim(0) % kWidest == 0)
      return GatherPacks<T, kWidest>(context, gather, table, output);
    GatherPacks<T, 1>(context, gather, table, output);
  });
  RefuseAt(context, {.is_possible = true}, OutsideMessage(sources.name(), bound),
           [=] __device__(int64_t k, Numbers numbers) { numbers(k, sources[k]); });
}

}  // namespace sporadic::gpu
