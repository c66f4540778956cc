#include "algorithms/working.h"

namespace sporadic::gpu {
namespace {

template <class W>
void ConvertThrough(KernelContext& context, const Tensor& from, Tensor& to) {
  const Reals in(from);
  const Reals out(to);
  ForEach(context, from.size(), [=] __device__(int64_t i) { out.Set(i, in.Get<W>(i)); });
}

template <class T>
Ints KeysOfAll(KernelContext& context, Span<const T> numbers, uint64_t nan_key) {
  return Tabulate(context, numbers.size(), [=] __device__(int64_t i) {
    return static_cast<int64_t>(KeyOf(numbers[i], nan_key));
  });
}

}  // namespace

void ConvertAll(KernelContext& context, const Tensor& from, Tensor& to) {
  DispatchNumber<kWorkingDTypes>(WorkingDType(from.dtype()),
                                 [&]<class W>() { ConvertThrough<W>(context, from, to); });
}

Ints Keys(KernelContext& context, const Tensor& numbers, uint64_t nan_key) {
  Ints keys;
  DispatchNumber<kRealOrBool>(
      numbers.dtype(), [&]<class T>() { keys = KeysOfAll(context, In<T>(numbers), nan_key); });
  return keys;
}

}  // namespace sporadic::gpu
