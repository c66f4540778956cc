#include "algorithms/row_gather.h"

#include <sporadic/internal/message.h>

#include <algorithm>
#include <array>
#include <numeric>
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
constexpr int64_t kRowsAtOnce = 1024;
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
int64_t EndOfRowsWithin(const Indices& pointers, int64_t row, int64_t budget, int64_t guess) {
  const auto fits = [&](int64_t end) {
    return pointers[end] - pointers[row] + end - row <= budget;
  };
  int64_t low = row;                                           // It fits.
  int64_t high = std::min(row + budget + 1, pointers.size());  // It does not.
  // Each far probe misses the cache, and ranges tend to be as long as the one before.
  for (int64_t probe = row + guess, step = 1; probe > low && probe < high; step *= 4) {
    const bool is_within = fits(probe);
    (is_within ? low : high) = probe;
    probe += is_within ? step : -step;
  }
  while (high - low > 1) {
    const int64_t middle = std::midpoint(low, high);
    (fits(middle) ? low : high) = middle;
  }
  return low;
}

Cuts Cut(const Indices& pointers, int64_t budget) {
  Cuts cuts;
  for (int64_t row = 0, latest = 0; row + 1 < pointers.size();) {
    if (const int64_t end = EndOfRowsWithin(pointers, row, budget, latest); end > row) {
      latest = end - row;
      const int64_t later_end = std::min(end + 4 * latest, pointers.size() - 1);
      pointers.Visit([=](const auto* all) { __builtin_prefetch(all + later_end); });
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
               Accumulator<T>* partials, int64_t width, T* output, const ChainRun* then) {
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
    if (then != nullptr) then->Apply(row * width, width);
  });
}

/// Stops a pass that has met a bad source; another pass then finds the first.
struct BadSource {};

template <class T>
void SumRowsAs(KernelContext& context, const RowGather& gather, const Tensor& table, Tensor& output,
               const ChainRun* then) {
  const int64_t width = output.size() / output.dim(0);
  const int64_t head_width = width / gather.heads;
  const int64_t head_panels = CeilDiv(head_width, kPanelColumns);
  const int64_t panels = gather.heads * head_panels;
  const int64_t budget = std::max(kFewestEntriesPerTask, kTaskElements / (width + kOverhead));
  T* const rows = static_cast<T*>(output.mutable_data());
  const SumRowsFunction sum_rows = ChooseSumRows(DTypeOf<T>(), gather.sources.dtype());
  const RowSums shared{.sources = gather.sources.data(),
                       .source_count = gather.sources.size(),
                       .weights = gather.weights,
                       .table = table.data(),
                       .table_rows = table.dim(0),
                       .width = width,
                       .output_step = width};
  const auto sum_panel = [&](RowSums& sums, int64_t panel) {
    const int64_t head = panel / head_panels;
    sums.first_column = head * head_width + panel % head_panels * kPanelColumns;
    sums.end_column = std::min((head + 1) * head_width, sums.first_column + kPanelColumns);
    if (head > 0)
      sums.weights = static_cast<const Accumulator<T>*>(gather.weights) + head * sums.source_count;
    if (!sum_rows(sums)) throw BadSource();
  };
  const auto sum_whole_rows = [&](Range range, int64_t panel) {
    RowSums sums = shared;
    sums.divisor = gather.divisor;
    const bool is_streamed = then == nullptr && output.byte_size() >= kStreamedBytes;
    sums.store = is_streamed ? Store::kPastCaches : Store::kElements;
    // Pointers are widened here, within the cache, rather than in a pass of their own.
    std::array<int64_t, kRowsAtOnce + 1> pointers;
    for (int64_t top = range.begin; top < range.end; top += kRowsAtOnce) {
      const int64_t count = std::min(kRowsAtOnce, range.end - top);
      gather.pointers.Visit([&](const auto* all) {
        std::copy_n(all + top, count + 1, pointers.data());
        const int64_t next_end = std::min(top + 2 * count, gather.pointers.size());
        for (int64_t next = top + count; next < next_end;
             next += Memory::kAlignment / sizeof(*all)) {
          __builtin_prefetch(all + next, 0, 2);
        }
      });
      sums.pointers = std::span(pointers).first(count + 1);
      sums.output = rows + top * width;
      sum_panel(sums, panel);
      if (then != nullptr)
        then->ApplyToBlock(top, count, width, sums.first_column, sums.end_column);
    }
  };
  // A request is one task, and allocates no cuts.
  if (panels == 1 && gather.pointers[output.dim(0)] + output.dim(0) <= budget) {
    return sum_whole_rows({0, output.dim(0)}, 0);
  }

  const Cuts cuts = Cut(gather.pointers, budget);
  const int64_t pieces = std::ssize(cuts.pieces);
  auto* const partials = context.Scratch<Accumulator<T>>(pieces * width).data();
  context.ParallelFor((pieces + std::ssize(cuts.row_ranges)) * panels, [&](int64_t task) {
    const int64_t cut = task / panels;
    if (cut >= pieces) return sum_whole_rows(cuts.row_ranges[cut - pieces], task % panels);
    RowSums sums = shared;
    sums.pointers = cuts.pieces[cut];
    sums.output = partials + cut * width;
    sums.store = Store::kAccumulators;
    sum_panel(sums, task % panels);
  });
  AddPieces(context, gather, cuts, partials, width, rows, then);
}

}  // namespace

void GatherRows(KernelContext& context, const RowGather& gather, const Tensor& table,
                Tensor& output) {
  const Bound bound{table.dim(0), gather.source_bound};
  if (output.size() == 0) return CheckInRange(context, gather.sources, bound);
  std::optional<ChainRun> then;
  if (gather.then != nullptr && !gather.then->steps.empty()) {
    then.emplace(*gather.then, context, output);
  }
  try {
    Dispatch<kSummedDTypes>(SummedAs(table.dtype()), [&]<class T>() {
      SumRowsAs<T>(context, gather, table, output, then ? &*then : nullptr);
    });
  } catch (const BadSource&) {
    CheckInRange(context, gather.sources, bound);
    Fail("{} changed while it was being read", gather.sources.name());
  }
}

}  // namespace sporadic::cpu
