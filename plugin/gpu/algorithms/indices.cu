#include "algorithms/indices.h"

namespace sporadic::gpu {
namespace {

struct GroupedIds {
  Tensor ids;  ///< While this shares their buffer, nothing writes it.
  std::shared_ptr<void> block;
  Groups groups;
};

void FindUnsignedDecrease(KernelContext& context, Ints keys) {
  FindFirst(context, 1, keys.size(), [=] __device__(int64_t i) {
    return static_cast<uint64_t>(keys[i]) < static_cast<uint64_t>(keys[i - 1]);
  });
}

}  // namespace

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
  AddWithScratch(context, backend::SortPairs{keys.data(), sorted_keys.data(), values.data(),
                                             sorted_values.data(), keys.size(), bits});
  return {sorted_keys, sorted_values};
}

Sorted SortUnlessSorted(KernelContext& context, Ints keys, int bits) {
  if (keys.size() < 2 || bits == 0) return {keys, {}};
  const auto search = [&] { FindUnsignedDecrease(context, keys); };
  if (QueueOf(context).Guess(context.node(), Hope::kKeysAreSorted, search)) return {keys, {}};
  const SortedPairs sorted = SortPairs(context, keys, Iota(context, keys.size()), bits);
  return {sorted.keys, {sorted.values}};
}

Sorted SortKeys(KernelContext& context, Span<int64_t> keys, int key_bits) {
  return SortUnlessSorted(context, keys, key_bits);
}

// The layers of a graph network all group by the same edges, so the last result is kept.
Groups GroupIds(KernelContext& context, const Tensor& ids, int64_t count) {
  const auto* known = std::any_cast<GroupedIds>(&QueueOf(context).note);
  if (known != nullptr && known->ids.data() == ids.data() && known->ids.size() == ids.size() &&
      known->ids.dtype() == ids.dtype() && known->groups.size() == count) {
    return known->groups;
  }
  QueueOf(context).note.reset();
  const Indices given(ids);
  const Span<int64_t> keys = Tabulate(context, ids.size(), [=] __device__(int64_t k) {
    return IsOutside(given[k], count) ? count : given[k];
  });
  const Sorted sorted = SortKeys(context, keys, BitsBelow(std::min(count, INT64_MAX - 1) + 1));
  const Ints order = sorted.order.positions;
  const int64_t rows = std::min(count, INT64_MAX - 1 - order.size());  // Any such is refused.
  std::shared_ptr<void> block =
      context.Borrow(Tensor::BufferSize(DType::kInt64, {rows + 1 + order.size()}));
  const Span<int64_t> kept(static_cast<int64_t*>(block.get()), rows + 1 + order.size());
  Generate(context, kept, [=] __device__(int64_t i) {
    return i <= rows ? CountBelow(sorted.keys, i) : order[i - rows - 1];
  });
  const Groups groups{kept.subspan(0, rows + 1), {kept.subspan(rows + 1, order.size())}};
  QueueOf(context).note = GroupedIds{ids, std::move(block), groups};
  return groups;
}

}  // namespace sporadic::gpu
