#include "algorithms/arithmetic.h"
#include "algorithms/csr_batch.h"
#include "algorithms/elements.h"

// Sending each entry straight to its place would miss the cache every time. So entries first go to
// one of a few bands of new rows, and each band is then put in order within the cache.

namespace sporadic::cpu {
namespace {

constexpr int64_t kBandEntries = int64_t{1} << 15;
/// With more, the lines being written no longer fit the first-level cache.
constexpr int64_t kMostBands = 256;
constexpr int64_t kFewestDealtEntries = int64_t{1} << 16;

/// `Index` can hold any new row or column.
template <class Index, class Element>
class Transposer {
 public:
  Transposer(KernelContext& context, const CsrBatch& x, int64_t new_rows)
      : context_(&context),
        x_(&x),
        tasks_(x.pointers, kFewestDealtEntries),
        new_rows_(new_rows),
        shift_(
            BitsBelow(CeilDiv(new_rows, std::min(kMostBands, CeilDiv(x.entries(), kBandEntries))))),
        bands_(((new_rows - 1) >> shift_) + 1) {}

  void Run(std::span<int64_t> pointers, IndexWriter columns, Element* values) {
    const std::span<Entry> entries = context_->Scratch<Entry>(x_->entries());
    const Pointers bands = DealToBands(entries.data());
    context_->ParallelFor(bands_, [&](int64_t band) {
      const int64_t first = band << shift_;
      const auto own = entries.subspan(bands[band], bands[band + 1] - bands[band]);
      // Each row's cursor starts at its beginning and stops at its end, which is the next pointer.
      const auto cursors =
          pointers.subspan(first + 1, std::min(int64_t{1} << shift_, new_rows_ - first));
      std::ranges::fill(cursors, 0);
      for (const Entry& entry : own) ++cursors[entry.row - first];
      int64_t start = bands[band];
      for (int64_t& cursor : cursors) start += std::exchange(cursor, start);
      const IndexWriter writer = columns;
      // Writing in order first brings the band's places into the cache at the speed of a stream.
      writer.Fill(bands[band], bands[band + 1], 0);
      std::fill_n(values + bands[band], own.size(), Element());
      for (const Entry& entry : own) {
        const int64_t place = cursors[entry.row - first]++;
        writer.Set(place, entry.column);
        values[place] = entry.value;
      }
    });
    pointers[0] = 0;
  }

 private:
  struct Entry {
    Index row;
    Index column;
    Element value;
  };

  /// Calls `visit(entry)` for each entry of a task's rows.
  template <class Visit>
  void ForEachEntryOf(int64_t task, const Visit& visit) const {
    x_->indices().Visit([&](const auto* columns) {
      const Element* const values = Data<Element>(x_->values);
      const int64_t end = tasks_.first_row(task + 1);
      for (int64_t row = tasks_.first_row(task); row < end;) {
        const int64_t matrix = row / x_->rows;
        const int64_t top = matrix * x_->rows;
        const int64_t left = matrix * x_->columns;
        for (const int64_t stop = std::min(end, top + x_->rows); row < stop; ++row) {
          for (int64_t k = x_->pointers[row], last = x_->pointers[row + 1]; k < last; ++k) {
            visit(Entry{static_cast<Index>(left + columns[k]), static_cast<Index>(row - top),
                        values[k]});
          }
        }
      }
    });
  }

  /// Returns where each band starts. Within it, entries keep their order.
  Pointers DealToBands(Entry* entries) {
    const std::span<int64_t> cursors = context_->Scratch<int64_t>(tasks_.count() * bands_);
    context_->ParallelFor(tasks_.count(), [&](int64_t task) {
      int64_t* const counts = &cursors[task * bands_];
      std::fill_n(counts, bands_, 0);
      ForEachEntryOf(
          task, [=, shift = shift_](const Entry& entry) { ++counts[int64_t{entry.row} >> shift]; });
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
      ForEachEntryOf(task, [=, next = &cursors[task * bands_], shift = shift_](const Entry& entry) {
        Entry* const to = entries + next[int64_t{entry.row} >> shift]++;
        __builtin_prefetch(reinterpret_cast<const char*>(to) + 2 * Memory::kAlignment, 1);
        *to = entry;
      });
    });
    return starts;
  }

  KernelContext* context_;
  const CsrBatch* x_;
  RowTasks tasks_;
  int64_t new_rows_;
  int shift_;  // A band has 2 to this power of the new rows.
  int64_t bands_;
};

}  // namespace

Pointers Transpose(KernelContext& context, const CsrBatch& x, bool conjugate, Tensor& col_indices,
                   Tensor& values) {
  const int64_t new_rows = Shape{x.batch, x.columns}.size();
  // The most rows are refused for their size, like any number near it.
  const std::span<int64_t> pointers =
      context.Scratch<int64_t>(std::min(new_rows, INT64_MAX - 1) + 1);
  if (x.entries() == 0) {
    Fill<int64_t>(context, pointers.data(), new_rows + 1, 0);
    return pointers;
  }
  const IndexWriter columns("the columns of the transpose", col_indices);
  DispatchBySize(values.dtype(), [&]<class Element>() {
    if (std::max(new_rows, x.rows) <= INT32_MAX) {
      Transposer<int32_t, Element>(context, x, new_rows)
          .Run(pointers, columns, MutableData<Element>(values));
    } else {
      Transposer<int64_t, Element>(context, x, new_rows)
          .Run(pointers, columns, MutableData<Element>(values));
    }
  });
  if (conjugate) Conjugate(context, values);
  return pointers;
}

}  // namespace sporadic::cpu
