#include "algorithms/loops.h"

namespace sporadic::gpu {

Ints Upload(KernelContext& context, const Shape& dims) {
  return Upload(context, std::vector<int64_t>(dims.begin(), dims.end()));
}

int64_t Read(KernelContext& context, Ints numbers, int64_t i) {
  return QueueOf(context).Read(numbers.data() + i, 1)[0];
}

int64_t Total(KernelContext& context, Ints pointers) {
  const int64_t total = Read(context, pointers, pointers.size() - 1);
  if (total == INT64_MAX)
    throw Error("the result has more entries than int64 can count", ErrorKind::kLimit);
  return total;
}

Ints NonEmptyRows(KernelContext& context, Ints pointers) {
  const Span<int64_t> rows = Scratch<int64_t>(context, Total(context, pointers));
  ForEach(context, pointers.size() - 1, [=] __device__(int64_t row) {
    if (pointers[row] < pointers[row + 1]) rows[pointers[row]] = row;
  });
  return rows;
}

void Take(KernelContext& context, const Tensor& from, Ints positions, Tensor& to) {
  TakeInto(context, from, to, [=] __device__(int64_t i) { return positions[i]; });
}

Tensor Taken(KernelContext& context, const Tensor& from, Ints positions) {
  Tensor taken = ScratchTensor(context, from.dtype(), {positions.size()});
  Take(context, from, positions, taken);
  return taken;
}

void TakeOutput(KernelContext& context, OutputId output, const Tensor& from, Ints positions) {
  Take(context, from, positions, context.AllocateOutput(output, {positions.size()}));
}

void Put(KernelContext& context, const Tensor& from, Ints positions, Tensor& to) {
  const Elements in(from);
  const Elements out(to);
  ForEach(context, positions.size(), [=] __device__(int64_t i) { out.Set(positions[i], in, i); });
}

void Clear(KernelContext& context, Tensor& tensor) {
  const Elements out(tensor);
  ForEach(context, out.size(), [=] __device__(int64_t i) { out.SetZero(i); });
}

}  // namespace sporadic::gpu
