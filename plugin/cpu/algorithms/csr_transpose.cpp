#include "algorithms/counting_sort.h"
#include "algorithms/csr_batch.h"
#include "algorithms/elements.h"

// Sending each entry straight to its place would miss the cache every time. So entries first go to
// one of a few bands of new rows, and each band is then put in order within the cache.

namespace sporadic::cpu {
namespace {

constexpr int64_t kBandEntries = int64_t{1} << 14;
/// With more, the lines being written no longer fit the first-level cache.
constexpr int64_t kMostBands = 256;
constexpr int64_t kEntriesPerScatter = int64_t{1} << 16;

/// A band has 2 to this power of the new rows. With a new column, that many bits fit in 64.
int BandShift(const CsrBatch& x, int64_t new_rows) {
  const int64_t bands = std::min(kMostBands, CeilDiv(x.entries(), kBandEntries));
  return std::min(BitsBelow(CeilDiv(new_rows, bands)), 63 - BitsBelow(x.rows));
}

/// A `Key` holds an entry's new column, above the `shift` bits of its new row within the band.
template <class Key, class Element>
class Transposer {
 public:
  Transposer(KernelContext& context, const CsrBatch& x, int64_t new_rows, int shift)
      : context_(&context),
        x_(&x),
        tasks_(x.pointers, kEntriesPerScatter),
        new_rows_(new_rows),
        shift_(shift),
        bands_(((new_rows - 1) >> shift) + 1) {}

  void Run(std::span<int64_t> pointers, IndexWriter columns, Element* values) {
    const std::span<Entry> entries = context_->Scratch<Entry>(x_->entries());
    const Pointers bands = ScatterToBands(entries.data());
    context_->ParallelFor(bands_, [&](int64_t band) {
      const int shift = shift_;  // Stores may alias the member.
      const Key row_mask = (Key{1} << shift) - 1;
      const int64_t first = band << shift;
      const auto own = entries.subspan(bands[band], bands[band + 1] - bands[band]);
      // Each row's cursor starts at its beginning and stops at its end, which is the next pointer.
      const auto cursors =
          pointers.subspan(first + 1, std::min(int64_t{1} << shift, new_rows_ - first));
      std::ranges::fill(cursors, 0);
      for (const Entry& entry : own) ++cursors[entry.key & row_mask];
      int64_t start = bands[band];
      for (int64_t& cursor : cursors) start += std::exchange(cursor, start);
      const IndexWriter writer = columns;
      // Writing in order first brings the band's places into the cache at the speed of a stream.
      writer.Fill(bands[band], bands[band + 1], 0);
      std::fill_n(values + bands[band], own.size(), Element());
      ScatterToBuckets(
          0, std::ssize(own), [=](int64_t i) { return own[i]; },
          [=](const Entry& entry) -> int64_t& { return cursors[entry.key & row_mask]; },
          [=](const Entry& entry, int64_t place) {
            writer.Set(place, static_cast<int64_t>(entry.key >> shift));
            values[place] = entry.value;
          });
    });
    pointers[0] = 0;
  }

 private:
  struct [[gnu::packed]] Entry {
    Key key;
    Element value;
  };

  /// Calls `visit(top, their_pointers, new_row_of)` for a task's rows in each matrix. The first is
  /// row `top` of its matrix, and entry k goes to the row `new_row_of(k)`.
  template <class Visit>
  void ForEachMatrixOf(int64_t task, const Visit& visit) const {
    x_->indices().Visit([&](const auto* columns) {
      const int64_t end = tasks_.first_row(task + 1);
      for (int64_t row = tasks_.first_row(task); row < end;) {
        const int64_t top = row % x_->rows;
        const int64_t count = std::min(end - row, x_->rows - top);
        visit(top, x_->pointers.subspan(row, count + 1),
              [columns, left = row / x_->rows * x_->columns](int64_t k) {
                return left + columns[k];
              });
        row += count;
      }
    });
  }

  /// Returns where each band starts. Within it, entries keep their order.
  Pointers ScatterToBands(Entry* entries) {
    const std::span<int64_t> cursors = context_->Scratch<int64_t>(tasks_.count() * bands_);
    context_->ParallelFor(tasks_.count(), [&](int64_t task) {
      int64_t* const counts = &cursors[task * bands_];
      std::fill_n(counts, bands_, 0);
      ForEachMatrixOf(task, [=, shift = shift_](int64_t /*top*/, Pointers rows, auto new_row_of) {
        for (int64_t k = rows.front(), end = rows.back(); k < end; ++k)
          ++counts[new_row_of(k) >> shift];
      });
    });
    const std::span<int64_t> starts = context_->Scratch<int64_t>(bands_ + 1);
    int64_t place = 0;
    for (int64_t band = 0; band < bands_; ++band) {
      starts[band] = place;
      for (int64_t task = 0; task < tasks_.count(); ++task) {
        place += std::exchange(cursors[task * bands_ + band], place);
      }
    }
    starts.back() = place;
    context_->ParallelFor(tasks_.count(), [&](int64_t task) {
      const auto scatter = [=, next = &cursors[task * bands_], values = Data<Element>(x_->values),
                            shift = shift_](int64_t top, Pointers rows, auto new_row_of) {
        const int64_t row_mask = (int64_t{1} << shift) - 1;
        for (int64_t row = 0; row < RowCount(rows); ++row) {
          const int64_t new_column = (top + row) << shift;
          ScatterToBuckets(
              rows[row], rows[row + 1],
              [=](int64_t k) { return std::pair(new_row_of(k), values[k]); },
              [=](const auto& entry) -> int64_t& { return next[entry.first >> shift]; },
              [=](const auto& entry, int64_t place) {
                Entry* const to = entries + place;
                __builtin_prefetch(reinterpret_cast<const char*>(to) + 2 * Memory::kAlignment, 1);
                *to = {static_cast<Key>(new_column | (entry.first & row_mask)), entry.second};
              });
        }
      };
      ForEachMatrixOf(task, scatter);
    });
    return starts;
  }

  KernelContext* context_;
  const CsrBatch* x_;
  RowTasks tasks_;
  int64_t new_rows_;
  int shift_;
  int64_t bands_;
};

}  // namespace

Pointers Transpose(KernelContext& context, const CsrBatch& x, Tensor& col_indices, Tensor& values) {
  const int64_t new_rows = Shape{x.batch, x.columns}.size();
  // The most rows are refused for their size, like any number near it.
  const std::span<int64_t> pointers =
      context.Scratch<int64_t>(std::min(new_rows, INT64_MAX - 1) + 1);
  if (x.entries() == 0) {
    Fill<int64_t>(context, pointers.data(), new_rows + 1, 0);
    return pointers;
  }
  const IndexWriter columns(kTransposedColumns, col_indices);
  const int shift = BandShift(x, new_rows);
  DispatchBySize(values.dtype(), [&]<class Element>() {
    if (shift + BitsBelow(x.rows) < 32) {
      Transposer<uint32_t, Element>(context, x, new_rows, shift)
          .Run(pointers, columns, MutableData<Element>(values));
    } else {
      Transposer<uint64_t, Element>(context, x, new_rows, shift)
          .Run(pointers, columns, MutableData<Element>(values));
    }
  });
  return pointers;
}

}  // namespace sporadic::cpu
