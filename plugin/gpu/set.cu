#include <sporadic/internal/set_operation.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// The coordinates of each element of a dense tensor.
Coordinates AllPositions(KernelContext& context, const Tensor& dense) {
  const Unravel unravel(context, dense.shape());
  const int64_t rank = dense.rank();
  return {Tabulate(context, Shape{dense.size(), rank}.size(),
                   [=] __device__(int64_t i) { return unravel(i / rank, i % rank); }),
          dense.size(), rank};
}

__device__ bool Keeps(ops::SetOperation operation, bool in_a, bool in_b) {
  switch (operation) {
    case ops::SetOperation::kAMinusB: return !in_b;
    case ops::SetOperation::kBMinusA: return !in_a;
    case ops::SetOperation::kIntersection: return in_a && in_b;
    default: return true;
  }
}

/// Sorts the members of both operands together, by group and then by value.
void CombineSets(KernelContext& context, Coordinates b, const Tensor& b_values) {
  const Tensor& a_values = context.input(0);
  const Coordinates a = AllPositions(context, a_values);
  const Ints a_keys = Keys(context, a_values);
  const Ints b_keys = Keys(context, b_values);
  // A key takes the place of the last coordinate, in two halves, as a coordinate has 63 bits.
  const int64_t axes = a.rank - 1;
  const int bits = KeyBits(a_values.dtype());
  Shape dims = Leading(a_values.shape(), axes);
  dims.push_back(int64_t{1} << std::max(bits - 32, 0));
  dims.push_back(int64_t{1} << std::min(bits, 32));
  const int64_t rank = dims.rank();
  const Ints table = Tabulate(context, (a.size + b.size) * rank, [=] __device__(int64_t i) {
    const int64_t n = i / rank;
    const int64_t d = i % rank;
    if (d < axes) return n < a.size ? a(n, d) : b(n - a.size, d);
    const int64_t key = n < a.size ? a_keys[n] : b_keys[n - a.size];
    return (d == axes ? key >> 32 : key) & UINT32_MAX;
  });
  const Coordinates members{table, a.size + b.size, rank};
  const Groups same = FindPaddedRuns(context, members, dims);

  const ops::SetOperation operation =
      ParseSetOperation(AttrOf<std::string>(context, "set_operation"));
  const Ints kept = Select(context, same.size(), [=] __device__(int64_t g) {
    return same.length(g) > 0 && Keeps(operation, same.first(g) < a.size, same.last(g) >= a.size);
  });
  const Span<int64_t> indices = Out<int64_t>(context.AllocateOutput(0, {kept.size(), a.rank}));
  const Elements out(context.AllocateOutput(1, {kept.size()}));
  const Elements from_a(a_values);
  const Elements from_b(b_values);
  Shape shape = a_values.shape();
  shape[axes] = Largest(context, kept.size(), [=] __device__(int64_t i) {
    const int64_t n = same.first(kept[i]);
    const int64_t place = i - PartitionPoint(0, i, [&](int64_t j) {
                            return Compare(members, same.first(kept[j]), members, n, axes) < 0;
                          });
    for (int64_t d = 0; d < axes; ++d) indices[i * a.rank + d] = members(n, d);
    indices[i * a.rank + axes] = place;
    n < a.size ? out.Set(i, from_a, n) : out.Set(i, from_b, n - a.size);
    return place + 1;
  });
  SetDims(context, 2, shape);
}

void DenseToDense(KernelContext& context) {
  CombineSets(context, AllPositions(context, context.input(1)), context.input(1));
}

void DenseToSparse(KernelContext& context) {
  const Coordinates x2 = CheckedCoo(context, 1);
  if (AttrOf<bool>(context, "validate_indices")) CheckCanonical(context, "x2_indices", x2);
  CombineSets(context, x2, context.input(2));
}

void ListDiff(KernelContext& context) {
  const Tensor& x = context.input(0);
  // Two NaN patterns, so that no NaN of x is found in y.
  const Ints wanted = Keys(context, x, UINT64_MAX);
  const Ints y_keys = Keys(context, context.input(1), UINT64_MAX - 1);
  const Ints present = SortUnlessSorted(context, y_keys, KeyBits(x.dtype())).keys;
  const Ints kept = Select(context, wanted.size(),
                           [=] __device__(int64_t i) { return FindKey(present, wanted[i]) < 0; });
  TakeOutput(context, 0, x, kept);
  SetIndices(context, 1, {kept.size()}, [=] __device__(int64_t i) { return kept[i]; });
}

const KernelRegistration kSetKernels[] = {
    OnDevice(kPrimDenseToDenseSetOperation, DenseToDense),
    OnDevice(kPrimDenseToSparseSetOperation, DenseToSparse),
    OnDevice(kPrimListDiff, ListDiff),
};

}  // namespace
}  // namespace sporadic::gpu
