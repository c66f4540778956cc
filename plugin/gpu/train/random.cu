#include <sporadic/internal/distributions.h>
#include <sporadic/internal/updates.h>
#include <sporadic/ops/train.h>

#include "algorithms/random.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

RandomStream& StreamOf(KernelContext& context) {
  return *static_cast<RandomStream*>(context.MutableState());
}

/// Draws `count` numbers, a block in each thread, and calls `use(i, number)` for each.
template <class Float, bool kIsNormal = false, class Use>
void ForEachDraw(KernelContext& context, RandomStream& stream, int64_t count, Use use) {
  const RandomStream start = stream;
  const int64_t blocks = CeilDiv(count, kUniformsPerBlock<Float>);
  ForEach(context, blocks, [=] __device__(int64_t b) {
    const auto words = start.Block(b);
    for (int64_t k = 0; k < kUniformsPerBlock<Float>; k += 2) {
      Float even = UniformOf<Float>(words.v, k);
      Float odd = UniformOf<Float>(words.v, k + 1);
      if (kIsNormal) MakeNormal(even, odd);
      const int64_t i = b * kUniformsPerBlock<Float> + k;
      if (i < count) use(i, even);
      if (i + 1 < count) use(i + 1, odd);
    }
  });
  stream.block += blocks;
}

template <bool kIsNormal, class Float>
void DrawInto(KernelContext& context, Span<Float> out) {
  ForEachDraw<Float, kIsNormal>(context, StreamOf(context), out.size(),
                                [=] __device__(int64_t i, Float number) { out[i] = number; });
}

template <bool kIsNormal>
void DrawNumbers(KernelContext& context) {
  Tensor& output = context.AllocateOutput(0);
  DispatchNumber<kWorkingFloats>(
      output.dtype(), [&]<class Float>() { DrawInto<kIsNormal>(context, Out<Float>(output)); });
}

template <class Float>
void Drop(KernelContext& context, Span<const Float> x, Span<Float> output, Span<Float> mask) {
  const double rate = NumberIn(context.input(1));
  const DropoutMask<Float> mask_of(rate);
  RandomStream any{};  // A rate of 0 changes no state, so that runs need not take turns.
  RandomStream& stream = rate > 0 ? StreamOf(context) : any;
  ForEachDraw<float>(context, stream, x.size(), [=] __device__(int64_t i, float uniform) {
    mask[i] = mask_of(uniform);
    output[i] = x[i] * mask_of(uniform);
  });
}

void DropElements(KernelContext& context) {
  const Tensor x = Widened(context, context.input(0));
  WriteWidened(context, context.AllocateOutput(0), [&](Tensor& output) {
    WriteWidened(context, context.AllocateOutput(1), [&](Tensor& mask) {
      DispatchNumber<kWorkingFloats>(x.dtype(), [&]<class Float>() {
        Drop(context, In<Float>(x), Out<Float>(output), Out<Float>(mask));
      });
    });
  });
}

/// Class c has the tickets from element c up to the next. Waits.
Ints DealTickets(KernelContext& context) {
  const Span<const double> weights =
      In<double>(Converted(context, context.input(0), DType::kFloat64));
  Check(
      context, weights.size(), [=] __device__(int64_t c) { return !Lottery::IsWeight(weights[c]); },
      "weights[{}] is negative or not finite",
      [] __device__(int64_t c, Numbers numbers) { numbers(c); });
  const int64_t highest = Largest(
      context, weights.size(), [=] __device__(int64_t c) { return Lottery::RankOf(weights[c]); });
  if (highest == 0) throw Error("weights has no positive element");
  const Lottery lottery(weights.size(), highest);
  return PointersOfLengths(context, weights.size(),
                           [=] __device__(int64_t c) { return lottery.TicketsOf(weights[c]); });
}

/// `numbers` in memory that outlasts the run. Waits.
Tensor KeptOnDevice(KernelContext& context, Ints numbers) {
  const Shape shape{numbers.size()};
  Tensor kept =
      Tensor::Adopt(DType::kInt64, shape,
                    TheMemory().Allocate(Tensor::BufferSize(DType::kInt64, shape)), TheMemory());
  Generate(context, Out<int64_t>(kept), [=] __device__(int64_t i) { return numbers[i]; });
  context.stream().Synchronize();
  return kept;
}

void Choose(KernelContext& context, Ints tickets) {
  const Span<int64_t> out = Out<int64_t>(context.AllocateOutput(0));
  ForEachDraw<double>(
      context, StreamOf(context), out.size(), [=] __device__(int64_t i, double uniform) {
        out[i] = RowOf(tickets, Lottery::Draw(uniform, tickets[tickets.size() - 1]));
      });
}

class WeightedChoice final : public KernelMod {
 public:
  void Launch(KernelContext& context) const override {
    StreamOf(context);  // From here on, no other run is in this kernel.
    const bool is_constant = context.node().inputs[0][0].abstract().value.defined();
    if (!is_constant) return Choose(context, DealTickets(context));
    if (!kept_.defined()) kept_ = KeptOnDevice(context, DealTickets(context));
    Choose(context, In<int64_t>(kept_));
  }

 private:
  mutable Tensor kept_;  // The launches of a stateful node never overlap.
};

const KernelRegistration kRandomKernels[] = {
    OnGpu(kPrimUniformReal, DrawNumbers<false>),
    OnGpu(kPrimStandardNormal, DrawNumbers<true>),
    {kPrimRandomChoice, backend::kName, MakeKernel<WeightedChoice>()},
    OnGpu(kPrimDropout, DropElements),
};

}  // namespace
}  // namespace sporadic::gpu
