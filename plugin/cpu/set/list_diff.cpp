#include <sporadic/ops/set.h>

#include "algorithms/hashing.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// The positions in `x` of the keys that `y` lacks.
template <class Key>
std::span<int64_t> FindAbsent(KernelContext& context, std::span<const Key> x,
                              std::span<const Key> y) {
  const std::span<bool> is_absent = context.Scratch<bool>(std::ssize(x));
  // First for the order of x's parts, and then for the result.
  const std::span<int64_t> positions = context.Scratch<int64_t>(std::ssize(x));
  const int bits = PartitionBits(std::ssize(y));
  if (bits == 0) {
    const KeySet<Key> table(y.begin(), y.end(), y.size(), context.working_memory());
    ForEach(
        context, std::ssize(x), [&](int64_t i) { is_absent[i] = !table.contains(x[i]); },
        kProbeCost);
  } else {
    const Groups x_parts = Partition(context, x, bits, positions);
    const Groups y_parts = Partition(context, y, bits, context.Scratch<int64_t>(std::ssize(y)));
    context.ParallelFor(x_parts.size(), [&](int64_t part) {
      KeySet<Key> table(
          std::min(y_parts.pointers[part + 1] - y_parts.pointers[part], 2 * kKeysPerTable),
          context.working_memory());
      ForEachInPart(context, y, y_parts, part, [&](int64_t j) { table.insert(y[j]); });
      ForEachInPart(context, x, x_parts, part,
                    [&](int64_t i) { is_absent[i] = !table.contains(x[i]); });
    });
  }
  return SelectFlagged(context, is_absent, positions);
}

void ListDiff(KernelContext& context) {
  const auto [x, y] = context.inputs<2>();
  // Two NaN patterns, so that no NaN of x is found in y.
  const std::span<int64_t> kept =
      x.dtype() == DType::kString
          ? FindAbsent<std::string_view>(context, StringsOf(context, x), StringsOf(context, y))
          : FindAbsent(context, NumberKeys(context, x, UINT64_MAX),
                       NumberKeys(context, y, UINT64_MAX - 1));
  TakeOutput(context, 0, x, kept);
  SetIndices(context, 1, {std::ssize(kept)}, [=](int64_t i) { return kept[i]; });
}

const KernelRegistration kSetListDiffKernel(kPrimListDiff, kCpu, MakeKernel(ListDiff));

}  // namespace
}  // namespace sporadic::cpu
