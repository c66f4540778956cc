#include <sporadic/ops/set.h>

#include <boost/unordered/unordered_flat_set.hpp>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// A table of so many keys stays in the second-level cache.
constexpr int64_t kKeysPerTable = int64_t{1} << 15;

/// Keys that are equal exactly when the numbers are. Every NaN becomes `nan_key`.
std::span<const uint64_t> NumberKeys(KernelContext& context, const Tensor& numbers,
                                     uint64_t nan_key) {
  return Dispatch < dtypes::kUnsigned |
         dtypes::kFloat > (SummedAs(numbers.dtype()), [&]<class T>() -> std::span<const uint64_t> {
           const T* const elements = Data<T>(numbers);
           if constexpr (std::is_same_v<T, uint64_t>) return {elements, elements + numbers.size()};
           return Tabulate<uint64_t>(context, numbers.size(), [=](int64_t i) -> uint64_t {
             if constexpr (std::is_integral_v<T>) {
               return elements[i];
             } else {
               const double number = elements[i];
               return std::isnan(number) ? nan_key
                                         : std::bit_cast<uint64_t>(number + 0.0);  // -0 becomes 0.
             }
           });
         });
}

/// Equal keys get the same part, of 2^bits.
template <class Key>
Groups Partition(KernelContext& context, std::span<const Key> keys, int bits) {
  constexpr uint64_t kOddMultiplier = 0xd6e8feb86659fd93;  // Not the one that the tables use.
  const auto part_of = [=](int64_t i) {
    return static_cast<int64_t>(std::hash<Key>()(keys[i]) * kOddMultiplier >> (64 - bits));
  };
  return GroupByKey(context, Tabulate<int64_t>(context, std::ssize(keys), part_of),
                    int64_t{1} << bits);
}

template <class Key, class Visit>
void ForEachInPart(std::span<const Key> keys, const Groups& parts, int64_t part,
                   const Visit& visit) {
  for (int64_t i = parts.pointers[part], end = parts.pointers[part + 1]; i < end; ++i) {
    if (i + kLookahead < end) __builtin_prefetch(&keys[parts.order[i + kLookahead]]);
    visit(parts.order[i]);
  }
}

/// The positions in `x` of the keys that `y` lacks. A large `y` is joined part by part, so that
/// tables are built in parallel and probed within the cache.
template <class Key>
std::span<int64_t> FindAbsent(KernelContext& context, std::span<const Key> x,
                              std::span<const Key> y) {
  using Table = boost::unordered_flat_set<Key>;
  const std::span<bool> is_absent = context.Scratch<bool>(std::ssize(x));
  const int bits = BitsBelow(CeilDiv(std::ssize(y), kKeysPerTable));
  if (bits == 0) {
    const Table table(y.begin(), y.end(), y.size());
    constexpr int64_t kProbeCost = 8;
    ForEach(
        context, std::ssize(x), [&](int64_t i) { is_absent[i] = !table.contains(x[i]); },
        kProbeCost);
  } else {
    const Groups x_parts = Partition(context, x, bits);
    const Groups y_parts = Partition(context, y, bits);
    context.ParallelFor(x_parts.size(), [&](int64_t part) {
      Table table(std::min(y_parts.pointers[part + 1] - y_parts.pointers[part], 2 * kKeysPerTable));
      ForEachInPart(y, y_parts, part, [&](int64_t j) { table.insert(y[j]); });
      ForEachInPart(x, x_parts, part, [&](int64_t i) { is_absent[i] = !table.contains(x[i]); });
    });
  }
  return Select(context, std::ssize(x), [=](int64_t i) { return is_absent[i]; });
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
  ForEach(context, std::ssize(kept),
          [kept, idx = AllocateIndices(context, 1, {std::ssize(kept)})](int64_t i) {
            idx.Set(i, kept[i]);
          });
}

const KernelRegistration kSetListDiffKernel(kPrimListDiff, kCpu, MakeKernel(ListDiff));

}  // namespace
}  // namespace sporadic::cpu
