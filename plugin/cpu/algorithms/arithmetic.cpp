#include "algorithms/arithmetic.h"

#include "algorithms/coordinates.h"
#include "algorithms/elements.h"
#include "algorithms/row_gather.h"

namespace sporadic::cpu {
namespace {

template <class T>
T Quotient(T a, T b) {
  if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    if (b == -1) return static_cast<T>(0 - static_cast<uint64_t>(a));  // The minimum would trap.
  }
  return static_cast<T>(a / b);
}

template <class T, T (*kFunction)(T, T)>
void CombineWith(const KernelContext& context, const Tensor& left, Tensor& right) {
  ForEach(context, left.size(), [a = Data<T>(left), b = MutableData<T>(right)](int64_t i) {
    b[i] = kFunction(a[i], b[i]);
  });
}

}  // namespace

void Combine(const KernelContext& context, Operation operation, const Tensor& left, Tensor& right) {
  if (operation == Operation::kDivide) {
    return Dispatch<dtypes::kNumeric>(
        left.dtype(), [&]<class T>() { CombineWith<T, Quotient<T>>(context, left, right); });
  }
  DispatchSummed(left.dtype(), [&]<class T>() {
    if (operation == Operation::kAdd) return CombineWith<T, Plus<T>>(context, left, right);
    CombineWith<T, Times<T>>(context, left, right);
  });
}

std::optional<int64_t> FindZero(const KernelContext& context, const Tensor& tensor) {
  return Dispatch<kSummedDTypes>(SummedAs(tensor.dtype()), [&]<class T>() {
    return FindFirst(context, 0, tensor.size(), [elements = Data<T>(tensor)](int64_t i) {
      return Accumulator<T>(elements[i]) == Accumulator<T>();
    });
  });
}

Tensor AsUnrounded(KernelContext& context, const Tensor& tensor) {
  if (!dtypes::kHalf.contains(tensor.dtype())) return tensor;
  return TensorAt(const_cast<void*>(AsWeights(context, tensor)), DType::kFloat32, tensor.shape());
}

void Conjugate(const KernelContext& context, Tensor& tensor) {
  if (!dtypes::kComplex.contains(tensor.dtype())) return;
  Dispatch<dtypes::kComplex>(tensor.dtype(), [&]<class T>() {
    ForEach(context, tensor.size(), [elements = MutableData<T>(tensor)](int64_t i) {
      elements[i] = std::conj(elements[i]);
    });
  });
}

Tensor TransposedDense(KernelContext& context, const Tensor& matrices, bool conjugate) {
  Shape shape = matrices.shape();
  std::swap(shape[shape.rank() - 2], shape[shape.rank() - 1]);
  Tensor transposed = ScratchTensor(context, matrices.dtype(), std::move(shape));
  TransposeDense(context, matrices, transposed);
  if (conjugate) Conjugate(context, transposed);
  return transposed;
}

void SumGroups(KernelContext& context, const Groups& groups, const Tensor& values, Tensor& sums) {
  const std::span<const int64_t> members = groups.order.Spelled(context, groups.pointers.back());
  GatherRows(context,
             {.pointers = groups.pointers,
              .sources = {"entries", members},
              .source_bound = "their number"},
             values, sums);
}

void AddAt(KernelContext& context, std::span<int64_t> offsets, const Tensor& values,
           Tensor& dense) {
  const Sorted sorted = SortKeys(context, offsets, BitsBelow(dense.size()));
  const Groups places{
      FindRuns(context, Coordinates::OfVector(sorted.keys, dense.size()), 1).pointers,
      sorted.order};
  const Tensor terms = AsUnrounded(context, values);
  Tensor sums = terms;
  if (!places.order.is_identity() || places.size() < values.size()) {
    sums = ScratchTensor(context, terms.dtype(), {places.size()});
    SumGroups(context, places, terms, sums);
  }
  DispatchSummed(dense.dtype(), [&]<class T>() {
    ForEach(context, places.size(),
            [=, sum = Data<Unrounded<T>>(sums), out = MutableData<T>(dense)](int64_t g) {
              T& element = out[sorted.keys[places.pointers[g]]];
              element = static_cast<T>(Plus<Unrounded<T>>(element, sum[g]));
            });
  });
}

}  // namespace sporadic::cpu
