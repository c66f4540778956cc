#include "algorithms/indices.h"

#include <sporadic/internal/message.h>

#include <algorithm>

#include "algorithms/chunks.h"

namespace sporadic::cpu {
namespace {

/// Calls `refuse(i)` for the first i in [first, count) that `is_bad`. The pass over good data has
/// no branch, so it vectorises.
template <class IsBad, class Refuse>
void RefuseFirst(const KernelContext& context, int64_t first, int64_t count, const IsBad& is_bad,
                 const Refuse& refuse) {
  ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
    begin = std::max(begin, first);
    int any_bad = 0;
    for (int64_t i = begin; i < end; ++i) any_bad |= static_cast<int>(is_bad(i));
    for (int64_t i = begin; any_bad != 0 && i < end; ++i) {
      if (is_bad(i)) refuse(i);
    }
  });
}

[[noreturn]] void RefuseOutOfRange(const Indices& indices, int64_t i, Bound bound) {
  Fail("{}[{}] = {} is outside [0, {}), {}", indices.name(), i, indices[i], bound.limit,
       bound.meaning);
}

void CheckSorted(const KernelContext& context, const Indices& indices) {
  indices.Visit([&](const auto* elements) {
    const auto falls = [=](int64_t i) { return elements[i] < elements[i - 1]; };
    RefuseFirst(context, 1, indices.size(), falls, [&](int64_t i) {
      Fail("{0}[{1}] = {2} is below {0}[{3}] = {4}; they must never decrease", indices.name(), i,
           elements[i], i - 1, elements[i - 1]);
    });
  });
}

}  // namespace

void CheckInRange(const KernelContext& context, const Indices& indices, Bound bound) {
  indices.Visit([&](const auto* elements) {
    const auto is_outside = [=](int64_t i) {
      return static_cast<uint64_t>(elements[i]) >= static_cast<uint64_t>(bound.limit);
    };
    RefuseFirst(context, 0, indices.size(), is_outside,
                [&](int64_t i) { RefuseOutOfRange(indices, i, bound); });
  });
}

void CheckSortedInRange(const KernelContext& context, const Indices& ids, Bound bound) {
  if (ids.size() == 0) return;
  if (ids[0] < 0) Fail("{}[0] = {} is negative", ids.name(), ids[0]);
  CheckSorted(context, ids);
  if (ids[ids.size() - 1] >= bound.limit) CheckInRange(context, ids, bound);
}

std::span<int64_t> Widen(KernelContext& context, const Indices& indices) {
  return indices.Visit([&](const auto* elements) {
    return Tabulate<int64_t>(context, indices.size(), [=](int64_t i) { return elements[i]; });
  });
}

std::span<const int64_t> CheckedPointers(KernelContext& context, const Indices& pointers,
                                         int64_t entries) {
  const int64_t last = pointers.size() - 1;
  if (pointers[0] != 0) Fail("{}[0] = {}; expected 0", pointers.name(), pointers[0]);
  CheckSorted(context, pointers);
  if (pointers[last] != entries) {
    Fail("{}[{}] = {}; expected {}, the number of entries", pointers.name(), last, pointers[last],
         entries);
  }
  if (pointers.dtype() == DType::kInt32) return Widen(context, pointers);
  return {static_cast<const int64_t*>(pointers.data()), static_cast<size_t>(pointers.size())};
}

std::span<const int64_t> PointersOfSorted(KernelContext& context, const Indices& ids,
                                          int64_t rows) {
  const std::span<int64_t> scratch = context.Scratch<int64_t>(rows + 1);
  int64_t* const pointers = scratch.data();
  const auto id_before = [&](int64_t k) { return k == 0 ? -1 : ids[k - 1]; };
  // A chunk writes the pointers of the rows that start in it. Unlike a search for the places where
  // the id changes, these loops have no branch that depends on the data.
  ForEachChunk(context, ids.size(), [&](int64_t begin, int64_t end) {
    const int64_t first_row = id_before(begin) + 1;
    const int64_t last_row = id_before(end);
    std::fill(pointers + first_row, pointers + last_row + 1, end);
    ids.Visit([=](const auto* id) {
      const int64_t first = std::lower_bound(id + begin, id + end, first_row) - id;
      for (int64_t k = end - 1; k >= first; --k) pointers[id[k]] = k;
    });
    for (int64_t row = last_row - 1; row >= first_row; --row) {
      pointers[row] = std::min(pointers[row], pointers[row + 1]);
    }
  });
  std::fill(pointers + id_before(ids.size()) + 1, pointers + rows + 1, ids.size());
  return scratch;
}

}  // namespace sporadic::cpu
