#include "algorithms/elements.h"

namespace sporadic::gpu {

void Take(KernelContext& context, const Tensor& from, Ints positions, Tensor& to) {
  TakeInto(context, from, to, [=] __device__(int64_t i) { return positions[i]; });
}

void Permute(KernelContext& context, const Tensor& from, Order order, Tensor& to) {
  order.is_identity() ? context.stream().Copy(from, to) : Take(context, from, order.positions, to);
}

void TakeOutput(KernelContext& context, OutputId output, const Tensor& from, Ints positions) {
  Take(context, from, positions, context.AllocateOutput(output, {positions.size()}));
}

void Put(KernelContext& context, const Tensor& from, Ints positions, Tensor& to) {
  const Elements in(from);
  const Elements out(to);
  ForEach(context, positions.size(), [=] __device__(int64_t i) { out.Set(positions[i], in, i); });
}

Tensor Lasting(KernelContext& context, const Tensor& tensor) {
  Queue& queue = QueueOf(context);
  Tensor copy = Tensor::Adopt(tensor.dtype(), tensor.shape(),
                              queue.Allocate(queue.card(), tensor.byte_size()), queue.card());
  queue.Copy(tensor, copy);
  queue.Synchronize();
  return copy;
}

Tensor Lasting(KernelContext& context, Indices indices) {
  return Lasting(context,
                 TensorAt(const_cast<void*>(indices.data()), indices.dtype(), {indices.size()}));
}

void Clear(KernelContext& context, Tensor& tensor) {
  DispatchWord(WordBytes(tensor.dtype(), tensor.size()), [&]<class Word>() {
    FillWith(context, Out<Word>(tensor), Out<Word>(tensor).size(), nullptr);
  });
}

}  // namespace sporadic::gpu
