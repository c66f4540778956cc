#include "algorithms/indices.h"

namespace sporadic::gpu {
namespace {

void CheckSorted(KernelContext& context, const std::string& name, Indices ids) {
  Check(
      context, ids.size() - 1, [=] __device__(int64_t i) { return ids[i + 1] < ids[i]; },
      DecreaseMessage(name),
      [=] __device__(int64_t i, Numbers numbers) { numbers(i + 1, ids[i + 1], i, ids[i]); });
}

void CheckElement(KernelContext& context, Indices indices, int64_t i, int64_t low, int64_t high,
                  std::string message) {
  Check(
      context, 1, [=] __device__(int64_t) { return indices[i] < low || indices[i] > high; },
      std::move(message), [=] __device__(int64_t, Numbers numbers) { numbers(i, indices[i]); });
}

}  // namespace

std::string OutsideMessage(const std::string& name, const Bound& bound) {
  return name + "[{}] = {} is outside [0, " + std::to_string(bound.limit) + "), " + bound.meaning;
}

std::string DecreaseMessage(const std::string& name) {
  return name + "[{}] = {} is below " + name + "[{}] = {}; they must never decrease";
}

void CheckInRange(KernelContext& context, const std::string& name, Indices indices,
                  const Bound& bound) {
  const int64_t limit = bound.limit;
  Check(
      context, indices.size(), [=] __device__(int64_t i) { return IsOutside(indices[i], limit); },
      OutsideMessage(name, bound),
      [=] __device__(int64_t i, Numbers numbers) { numbers(i, indices[i]); });
}

void CheckSortedInRange(KernelContext& context, const std::string& name, Indices ids,
                        const Bound& bound) {
  if (ids.size() == 0) return;
  CheckElement(context, ids, 0, 0, INT64_MAX, name + "[{}] = {} is negative");
  CheckSorted(context, name, ids);
  CheckInRange(context, name, ids, bound);
}

void CheckPointers(KernelContext& context, const std::string& name, Indices pointers,
                   int64_t entries) {
  CheckElement(context, pointers, 0, 0, 0, name + "[{}] = {}; expected 0");
  CheckSorted(context, name, pointers);
  CheckElement(context, pointers, pointers.size() - 1, entries, entries,
               name + "[{}] = {}; expected " + std::to_string(entries) + ", the number of entries");
}

int64_t ReadIndex(KernelContext& context, Indices indices, int64_t i) {
  return Read(context, Tabulate(context, 1, [=] __device__(int64_t) { return indices[i]; }), 0);
}

int64_t LongestRow(KernelContext& context, Indices pointers) {
  return Largest(context, pointers.size() - 1,
                 [=] __device__(int64_t row) { return pointers[row + 1] - pointers[row]; });
}

Ints Iota(KernelContext& context, int64_t count) {
  return Tabulate(context, count, [] __device__(int64_t i) { return i; });
}

Ints PointersOfSorted(KernelContext& context, Indices ids, int64_t rows) {
  // The most rows are refused for their size, like any number near it.
  return Tabulate(context, std::min(rows, INT64_MAX - 1) + 1,
                  [=] __device__(int64_t row) { return CountBelow(ids, row); });
}

Sorted SortPairs(KernelContext& context, Ints keys, Ints values, int bits) {
  if (keys.size() < 2 || bits == 0) return {keys, values};
  const Span<int64_t> sorted_keys = Scratch<int64_t>(context, keys.size());
  const Span<int64_t> sorted_values = Scratch<int64_t>(context, keys.size());
  backend::SortPairs(context, QueueOf(context).handle(), keys.data(), sorted_keys.data(),
                     values.data(), sorted_values.data(), keys.size(), bits);
  return {sorted_keys, sorted_values};
}

Groups GroupByKey(KernelContext& context, Ints keys, int64_t count) {
  const Sorted sorted = SortPairs(context, keys, Iota(context, keys.size()), BitsBelow(count));
  return {PointersOfSorted(context, sorted.keys, count), sorted.values};
}

}  // namespace sporadic::gpu
