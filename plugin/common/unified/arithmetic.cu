#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

template <Operation kOperation, class T>
__device__ T Combined(T a, T b) {
  if constexpr (kOperation == Operation::kAdd) {
    return Plus(a, b);
  } else if constexpr (kOperation == Operation::kMultiply) {
    return Times(a, b);
  } else {
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      if (b == -1) return static_cast<T>(0 - static_cast<uint64_t>(a));  // The minimum would trap.
    }
    return static_cast<T>(a / b);
  }
}

template <Operation kOperation, class T>
void CombineAll(KernelContext& context, Span<const T> a, Span<T> b) {
  ForEach(context, std::ssize(b),
          [=] __device__(int64_t i) { b[i] = Combined<kOperation>(a[i], b[i]); });
}

template <class T>
Finding FindZeroIn(KernelContext& context, Span<const T> elements) {
  return FindFirst(context, 0, std::ssize(elements), [=] __device__(int64_t i) {
    return Accumulator<T>(elements[i]) == Accumulator<T>();
  });
}

template <class T>
const void* AsAccumulators(KernelContext& context, Span<const T> values) {
  return Tabulate<Accumulator<T>>(context, std::ssize(values),
                                  [=] __device__(int64_t i) { return Accumulator<T>(values[i]); })
      .data();
}

}  // namespace

Tensor TensorAt(void* data, DType dtype, Shape shape) {
  return Tensor::Adopt(dtype, std::move(shape), {data, [](void*) {}}, TheMemory());
}

Tensor ScratchTensor(KernelContext& context, DType dtype, Shape shape) {
  void* const data = context.Scratch<std::byte>(Tensor::BufferSize(dtype, shape)).data();
  return TensorAt(data, dtype, std::move(shape));
}

void PermuteOutput(KernelContext& context, OutputId output, const Tensor& values, Order order) {
  if (order.is_identity()) return context.SetOutput(output, values);
  TakeOutput(context, output, values, order.positions);
}

Tensor Permuted(KernelContext& context, const Tensor& values, Order order) {
  if (order.is_identity()) return values;
  Tensor permuted = ScratchTensor(context, values.dtype(), values.shape());
  Take(context, values, order.positions, permuted);
  return permuted;
}

Tensor TransposedDense(KernelContext& context, const Tensor& matrices, bool conjugate) {
  Shape shape = matrices.shape();
  std::swap(shape[shape.rank() - 2], shape[shape.rank() - 1]);
  Tensor transposed = ScratchTensor(context, matrices.dtype(), std::move(shape));
  TransposeDense(context, matrices, transposed);
  if (conjugate) Conjugate(context, transposed);
  return transposed;
}

Tensor Converted(KernelContext& context, const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor converted = ScratchTensor(context, dtype, tensor.shape());
  ConvertAll(context, tensor, converted);
  return converted;
}

Tensor Widened(KernelContext& context, const Tensor& tensor) {
  return Converted(context, tensor, WorkingDType(tensor.dtype()));
}

Tensor AsUnrounded(KernelContext& context, const Tensor& tensor) {
  return dtypes::kHalf.contains(tensor.dtype()) ? Widened(context, tensor) : tensor;
}

const void* AsWeights(KernelContext& context, const Tensor& values) {
  const void* weights = In<char>(values).data();
  DispatchSummed(values.dtype(), [&]<class T>() {
    if constexpr (!std::is_same_v<T, Accumulator<T>>)
      weights = AsAccumulators(context, In<T>(values));
  });
  return weights;
}

void Combine(KernelContext& context, Operation operation, const Tensor& left, Tensor& right) {
  if (operation == Operation::kDivide) {
    return DispatchNumber<dtypes::kNumeric>(left.dtype(), [&]<class T>() {
      CombineAll<Operation::kDivide>(context, In<T>(left), Out<T>(right));
    });
  }
  DispatchSummed(left.dtype(), [&]<class T>() {
    if (operation == Operation::kAdd)
      return CombineAll<Operation::kAdd>(context, In<T>(left), Out<T>(right));
    CombineAll<Operation::kMultiply>(context, In<T>(left), Out<T>(right));
  });
}

Finding FindZero(KernelContext& context, const Tensor& tensor) {
  Finding zero;
  DispatchSummed(tensor.dtype(), [&]<class T>() { zero = FindZeroIn(context, In<T>(tensor)); });
  return zero;
}

void FoldGroups(KernelContext& context, Function function, const Groups& groups,
                const Tensor& values, Tensor& result, Start start) {
  const int64_t width = result.size() / groups.size();
  if (function == Function::kAdd) {
    Tensor sums = TensorAt(result.mutable_data(), result.dtype(), {groups.size(), width});
    return SumGroups(context, groups, values.Reshape({values.size() / width, width}), sums);
  }
  const Tensor rows = Widened(context, values);
  WriteWidened(context, result, [&](Tensor& totals) {
    FoldWidenedGroups(context, function, groups, rows, values.dtype(), start, totals);
  });
}

}  // namespace sporadic::SPORADIC_DEVICE
