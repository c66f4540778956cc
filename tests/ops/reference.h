#pragma once

#include <functional>
#include <vector>

#include "ops/helpers.h"

// A reference computes on `Dense` and `Sparse`, which serve every dtype.

namespace sporadic::test {

using Ints = std::vector<int64_t>;

Ints Join(Ints first, const Ints& second);
/// From `first` up to `last`, or to the end.
Ints Subrange(const Ints& all, int64_t first, int64_t last = INT64_MAX);
int64_t Product(const Ints& shape);
/// Row-major. As in broadcasting, `shape` is aligned at the last dim, and a dim of 1 stretches.
int64_t OffsetOf(const Ints& at, const Ints& shape);
Ints PositionOf(int64_t offset, const Ints& shape);
bool IsInside(const Ints& at, const Ints& shape);

struct Dense {
  static Dense Filled(const Ints& shape, Exact value = 0);
  Exact& operator[](const Ints& at) { return values[OffsetOf(at, shape)]; }
  Exact operator[](const Ints& at) const { return values[OffsetOf(at, shape)]; }

  Ints shape;
  std::vector<Exact> values;
};

/// Calls `body` with each offset in `shape` and its position, in row-major order.
void ForEachPosition(const Ints& shape, const std::function<void(int64_t, const Ints&)>& body);
/// The tensor of `shape` that has `element(at)` at each position.
Dense Tabulated(const Ints& shape, const std::function<Exact(const Ints&)>& element);
Dense Broadcast(const Dense& x, const Ints& shape);
/// An element as an index.
inline int64_t Whole(Exact value) { return static_cast<int64_t>(value.real()); }

struct Entry {
  Ints at;
  Exact value;
};

struct Sparse {
  int64_t rank() const { return std::ssize(shape); }
  int64_t size() const { return std::ssize(entries); }
  std::vector<Exact> values() const;

  Ints shape;
  std::vector<Entry> entries = {};
};

/// Stably, by the first `dims` coordinates.
Sparse SortedBy(Sparse x, int64_t dims);
inline Sparse Sorted(const Sparse& x) { return SortedBy(x, x.rank()); }
/// As CSR stores it: columns stay in their order.
inline Sparse InRowOrder(const Sparse& x) { return SortedBy(x, x.rank() - 1); }
/// Canonical, with duplicates summed.
Sparse Merged(const Sparse& x);
/// Canonical, with the first of any duplicates.
Sparse Distinct(const Sparse& x);
/// Duplicates add up.
Dense Densified(const Sparse& x);

/// These take matrices, or batches of them. Each form is its own inverse.
Sparse InForm(Sparse x, ops::MatrixForm form);
Dense InForm(const Dense& x, ops::MatrixForm form);

}  // namespace sporadic::test
