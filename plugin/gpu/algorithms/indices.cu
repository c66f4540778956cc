#include "algorithms/indices.h"

namespace sporadic::gpu {

Span<int64_t> Widen(KernelContext& context, const Indices& indices) {
  return Tabulate(context, indices.size(), [=] __device__(int64_t i) { return indices[i]; });
}

Finding FindOutside(KernelContext& context, const Indices& indices, int64_t limit) {
  return FindFirst(context, 0, indices.size(),
                   [=] __device__(int64_t i) { return IsOutside(indices[i], limit); });
}

Finding FindDecrease(KernelContext& context, const Indices& indices) {
  return FindFirst(context, 1, indices.size(),
                   [=] __device__(int64_t i) { return indices[i] < indices[i - 1]; });
}

int64_t LongestRow(KernelContext& context, Indices pointers) {
  return Largest(context, pointers.size() - 1,
                 [=] __device__(int64_t row) { return pointers[row + 1] - pointers[row]; });
}

Pointers PointersOfSorted(KernelContext& context, const Indices& ids, int64_t rows) {
  // The most rows are refused for their size, like any number near it.
  return Tabulate(context, std::min(rows, INT64_MAX - 1) + 1,
                  [=] __device__(int64_t row) { return CountBelow(ids, row); });
}

SortedPairs SortPairs(KernelContext& context, Ints keys, Ints values, int bits) {
  if (keys.size() < 2 || bits == 0) return {keys, values};
  const Span<int64_t> sorted_keys = Scratch<int64_t>(context, keys.size());
  const Span<int64_t> sorted_values = Scratch<int64_t>(context, keys.size());
  backend::SortPairs(context, QueueOf(context).handle(), keys.data(), sorted_keys.data(),
                     values.data(), sorted_values.data(), keys.size(), bits);
  return {sorted_keys, sorted_values};
}

Sorted SortKeys(KernelContext& context, Span<int64_t> keys, int key_bits) {
  const SortedPairs sorted = SortPairs(context, keys, Iota(context, keys.size()), key_bits);
  return {sorted.keys, {sorted.values}};
}

}  // namespace sporadic::gpu
