#include "algorithms/row_gather.h"

#include <sporadic/internal/message.h>

#include <algorithm>
#include <array>
#include <vector>

#include "algorithms/chunks.h"
#include "simd/row_sums.h"

namespace sporadic::cpu {
namespace {

/// A task's work in elements, each entry and each row also counting as `kOverhead` of them. That
/// is some tens of microseconds.
constexpr int64_t kTaskElements = int64_t{1} << 18;
constexpr int64_t kOverhead = 16;
constexpr int64_t kFewestEntriesPerTask = 256;
/// Wider rows are shared among tasks by column.
constexpr int64_t kPanelColumns = 2048;
/// Bounds the partial sums kept for one row.
constexpr int64_t kMostPiecesPerRow = 256;
/// An output this large would only push the table out of the caches, so it is written past them.
constexpr int64_t kStreamedBytes = int64_t{16} << 20;

struct Range {
  int64_t begin;
  int64_t end;
};

/// The work, cut by entries. Neighbouring rows share a task; a row too long for one is summed in
/// pieces, which are cut from its own start and then added in order.
struct Cuts {
  struct LongRow {
    int64_t row;
    Range pieces;
  };

  std::vector<Range> row_ranges;
  std::vector<std::array<int64_t, 2>> pieces;  // Each like the pointers of a single row.
  std::vector<LongRow> long_rows;
};

/// The end of the rows from `row` on whose number and entries together are within `budget`.
int64_t EndOfRowsWithin(std::span<const int64_t> pointers, int64_t row, int64_t budget) {
  const auto ends = pointers.subspan(row, std::min(budget + 1, std::ssize(pointers) - row));
  const auto fits = [&](const int64_t& end) {
    return (end - ends[0]) + (&end - ends.data()) <= budget;
  };
  return row + (std::ranges::partition_point(ends, fits) - ends.begin()) - 1;
}

Cuts Cut(std::span<const int64_t> pointers, int64_t budget) {
  Cuts cuts;
  for (int64_t row = 0; row + 1 < std::ssize(pointers);) {
    if (const int64_t end = EndOfRowsWithin(pointers, row, budget); end > row) {
      cuts.row_ranges.push_back({std::exchange(row, end), end});
      continue;
    }
    const int64_t end = pointers[row + 1];
    const int64_t length = std::max(budget, CeilDiv(end - pointers[row], kMostPiecesPerRow));
    const int64_t first_piece = std::ssize(cuts.pieces);
    for (int64_t begin = pointers[row]; begin < end; begin += length) {
      cuts.pieces.push_back({begin, std::min(begin + length, end)});
    }
    cuts.long_rows.push_back({row++, {first_piece, std::ssize(cuts.pieces)}});
  }
  return cuts;
}

template <class T>
void AddPieces(const KernelContext& context, const RowGather& gather, const Cuts& cuts,
               Accumulator<T>* partials, int64_t width, T* output) {
  context.ParallelFor(std::ssize(cuts.long_rows), [&](int64_t i) {
    const auto [row, pieces] = cuts.long_rows[i];
    Accumulator<T>* const total = partials + pieces.begin * width;
    for (int64_t piece = pieces.begin + 1; piece < pieces.end; ++piece) {
      for (int64_t j = 0; j < width; ++j) total[j] += partials[piece * width + j];
    }
    const int64_t terms = gather.pointers[row + 1] - gather.pointers[row];
    for (int64_t j = 0; j < width; ++j) {
      output[row * width + j] = static_cast<T>(Divide(total[j], gather.divisor, terms));
    }
  });
}

/// Stops a pass that has met a bad source; another pass then finds the first.
struct BadSource {};

template <class T>
void Gather(KernelContext& context, const RowGather& gather, const Tensor& table, Tensor& output) {
  const int64_t width = output.size() / output.dim(0);
  const int64_t panels = CeilDiv(width, kPanelColumns);
  const Cuts cuts =
      Cut(gather.pointers, std::max(kFewestEntriesPerTask, kTaskElements / (width + kOverhead)));
  const int64_t pieces = std::ssize(cuts.pieces);
  auto* const partials =
      pieces > 0 ? context.Scratch<Accumulator<T>>(pieces * width).data() : nullptr;
  T* const rows = static_cast<T*>(output.mutable_data());

  const SumRowsFunction sum_rows = ChooseSumRows(DTypeOf<T>(), gather.sources.dtype());
  const RowSums shared{.sources = gather.sources.data(),
                       .source_count = gather.sources.size(),
                       .weights = gather.weights,
                       .table = table.data(),
                       .table_rows = table.dim(0),
                       .width = width};
  context.ParallelFor((pieces + std::ssize(cuts.row_ranges)) * panels, [&](int64_t task) {
    RowSums sums = shared;
    sums.first_column = task % panels * kPanelColumns;
    sums.end_column = std::min(width, sums.first_column + kPanelColumns);
    if (const int64_t cut = task / panels; cut < pieces) {
      sums.pointers = cuts.pieces[cut];
      sums.output = partials + cut * width;
      sums.store = Store::kAccumulators;
    } else {
      const auto [begin, end] = cuts.row_ranges[cut - pieces];
      sums.pointers = gather.pointers.subspan(begin, end - begin + 1);
      sums.output = rows + begin * width;
      sums.divisor = gather.divisor;
      sums.store = output.byte_size() >= kStreamedBytes ? Store::kPastCaches : Store::kElements;
    }
    if (!sum_rows(sums)) throw BadSource();
  });
  AddPieces(context, gather, cuts, partials, width, rows);
}

}  // namespace

void GatherRows(KernelContext& context, const RowGather& gather, const Tensor& table,
                Tensor& output) {
  const Bound bound{table.dim(0), gather.source_bound};
  if (output.size() == 0) return CheckInRange(context, gather.sources, bound);
  try {
    Dispatch<kSummedDTypes>(SummedAs(table.dtype()),
                            [&]<class T>() { Gather<T>(context, gather, table, output); });
  } catch (const BadSource&) {
    CheckInRange(context, gather.sources, bound);
    Fail("{} changed while it was being read", gather.sources.name());
  }
}

const void* AsWeights(KernelContext& context, const Tensor& values) {
  return Dispatch<kSummedDTypes>(SummedAs(values.dtype()), [&]<class T>() -> const void* {
    const auto* elements = static_cast<const T*>(values.data());
    if constexpr (std::is_same_v<T, Accumulator<T>>) {
      return elements;
    } else {
      return Tabulate<Accumulator<T>>(context, values.size(),
                                      [=](int64_t i) { return elements[i]; })
          .data();
    }
  });
}

}  // namespace sporadic::cpu
