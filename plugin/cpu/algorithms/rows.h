#pragma once

#include "algorithms/chunks.h"

// Parallel loops over rows of uneven length. Tasks get equal numbers of rows plus entries.

namespace sporadic::cpu {

/// Row r has the entries from element r up to element r + 1. They rise from 0 and never fall.
using Pointers = std::span<const int64_t>;

inline int64_t RowCount(Pointers pointers) { return std::ssize(pointers) - 1; }

/// Cuts the sequence in which each row is followed by its entries.
class RowTasks {
 public:
  explicit RowTasks(Pointers pointers, int64_t size = kChunkSize)
      : pointers_(pointers), size_(size) {}

  int64_t count() const { return CeilDiv(pointers_.back() + RowCount(pointers_), size_); }
  int64_t start(int64_t task) const { return task * size_; }
  /// The first row that starts in `task` or later.
  int64_t first_row(int64_t task) const {
    const auto is_earlier = [&](const int64_t& pointer) {
      return pointer + (&pointer - pointers_.data()) < start(task);
    };
    const Pointers starts = pointers_.first(RowCount(pointers_));
    return std::ranges::partition_point(starts, is_earlier) - starts.begin();
  }

 private:
  Pointers pointers_;
  int64_t size_;
};

/// Calls `body(first_row, their_pointers)` on consecutive ranges of whole rows.
template <class Body>
void ForEachRowRange(const KernelContext& context, Pointers pointers, const Body& body,
                     int64_t cost = 1) {
  const RowTasks tasks(pointers, ItemsPerTask(cost));
  context.ParallelFor(tasks.count(), [&](int64_t task) {
    const int64_t first = tasks.first_row(task);
    body(first, pointers.subspan(first, tasks.first_row(task + 1) - first + 1));
  });
}

/// Calls `body(row, begin, end)` once for each whole row.
template <class Body>
void ForEachRow(const KernelContext& context, Pointers pointers, const Body& body,
                int64_t cost = 1) {
  const RowTasks tasks(pointers, ItemsPerTask(cost));
  context.ParallelFor(tasks.count(), [&](int64_t task) {
    const Body local = body;
    const int64_t end_row = tasks.first_row(task + 1);
    for (int64_t row = tasks.first_row(task); row < end_row; ++row) {
      local(row, pointers[row], pointers[row + 1]);
    }
  });
}

/// Calls `body(row, begin, end)` on runs of entries, never empty ones, that cover all rows. A long
/// row is shared among tasks. Each task has a copy of `body`, which may keep working memory.
template <class Body>
void ForEachRun(const KernelContext& context, Pointers pointers, const Body& body,
                int64_t cost = 1) {
  const RowTasks tasks(pointers, ItemsPerTask(cost));
  context.ParallelFor(tasks.count(), [&](int64_t task) {
    Body local = body;
    const int64_t start = tasks.start(task);
    const int64_t stop = tasks.start(task + 1);
    const int64_t end_row = tasks.first_row(task + 1);
    for (int64_t row = std::max<int64_t>(tasks.first_row(task) - 1, 0); row < end_row; ++row) {
      const int64_t begin = std::max(pointers[row], start - row - 1);
      const int64_t end = std::min(pointers[row + 1], stop - row - 1);
      if (begin < end) local(row, begin, end);
    }
  });
}

/// Calls `body(row, entry)` for each entry.
template <class Body>
void ForEachEntry(const KernelContext& context, Pointers pointers, const Body& body,
                  int64_t cost = 1) {
  const auto run = [body](int64_t row, int64_t begin, int64_t end) {
    for (int64_t entry = begin; entry < end; ++entry) body(row, entry);
  };
  ForEachRun(context, pointers, run, cost);
}

inline int64_t LongestRow(const KernelContext& context, Pointers pointers) {
  return Largest(context, RowCount(pointers),
                 [=](int64_t row) { return pointers[row + 1] - pointers[row]; });
}

}  // namespace sporadic::cpu
