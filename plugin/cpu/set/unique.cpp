#include <sporadic/ops/lookup.h>

#include "algorithms/hashing.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// For each key, where it first appears; but `loner` equals nothing.
template <class Key>
std::span<int64_t> FirstAppearances(KernelContext& context, std::span<const Key> keys,
                                    std::optional<Key> loner) {
  const std::span<int64_t> firsts = context.Scratch<int64_t>(std::ssize(keys));
  const Groups parts = Partition(context, keys, PartitionBits(std::ssize(keys)),
                                 context.Scratch<int64_t>(std::ssize(keys)));
  context.ParallelFor(parts.size(), [&](int64_t part) {
    KeyPositions<Key> seen(
        std::min(parts.pointers[part + 1] - parts.pointers[part], 2 * kKeysPerTable),
        context.working_memory());
    ForEachInPart(context, keys, parts, part, [&](int64_t i) {
      firsts[i] = keys[i] == loner ? i : seen.try_emplace(keys[i], i).first->second;
    });
  });
  return firsts;
}

void FindDistinct(KernelContext& context) {
  const Tensor& x = context.input(0);
  const auto nan_key =
      dtypes::kFloat.contains(x.dtype()) ? std::optional(UINT64_MAX) : std::nullopt;
  const std::span<const int64_t> firsts =
      x.dtype() == DType::kString
          ? FirstAppearances<std::string_view>(context, StringsOf(context, x), std::nullopt)
          : FirstAppearances<uint64_t>(context, NumberKeys(context, x, UINT64_MAX), nan_key);
  const auto distinct = Select(context, x.size(), [=](int64_t i) { return firsts[i] == i; });
  TakeOutput(context, 0, x, distinct);
  const std::span<int64_t> places = context.Scratch<int64_t>(x.size());
  ForEach(context, std::ssize(distinct), [=](int64_t k) { places[distinct[k]] = k; });
  SetIndices(context, 1, x.shape(), [=](int64_t i) { return places[firsts[i]]; });
}

const KernelRegistration kUniqueKernel = OnDevice(kPrimUnique, FindDistinct);

}  // namespace
}  // namespace sporadic::cpu
