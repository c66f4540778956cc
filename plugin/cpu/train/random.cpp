#include <sporadic/internal/distributions.h>
#include <sporadic/internal/updates.h>
#include <sporadic/ops/train.h>

#include <array>

#include "algorithms/counted.h"
#include "algorithms/prepared.h"
#include "algorithms/working.h"
#include "kernels.h"
#include "simd/uniforms.h"

namespace sporadic::cpu {
namespace {

constexpr int64_t kUniformsPerTile = 1024;

RandomStream& StreamOf(KernelContext& context) {
  return *static_cast<RandomStream*>(context.MutableState());
}

/// Draws `count` uniform numbers, and calls `body(first, uniforms, size)` on tiles of them that fit
/// the cache. A tile has whole blocks, even beyond its size. `cost` is that of using one number.
template <class Float, class Body>
void ForEachUniformTile(const KernelContext& context, RandomStream& stream, int64_t count,
                        int64_t cost, const Body& body) {
  constexpr int64_t kPerBlock = kUniformsPerBlock<Float>;
  const UniformsFunction draw = ChooseUniforms(DTypeOf<Float>());
  const auto use_tile = [&](int64_t tile) {
    const int64_t first = tile * kUniformsPerTile;
    const int64_t size = std::min(kUniformsPerTile, count - first);
    std::array<Float, kUniformsPerTile> uniforms;
    draw({stream.seed, stream.seed2, stream.block + first / kPerBlock}, CeilDiv(size, kPerBlock),
         uniforms.data());
    body(first, uniforms.data(), size);
  };
  ForEach(context, CeilDiv(count, kUniformsPerTile), use_tile, kUniformsPerTile * (1 + cost));
  stream.block += CeilDiv(count, kPerBlock);
}

template <bool kIsNormal>
void DrawNumbers(KernelContext& context) {
  Tensor& output = context.AllocateOutput(0);
  Dispatch<kWorkingFloats>(output.dtype(), [&]<class Float>() {
    const auto write = [out = MutableData<Float>(output)](int64_t first, Float* tile,
                                                          int64_t size) {
      for (int64_t i = 0; kIsNormal && i < size; i += 2) MakeNormal(tile[i], tile[i + 1]);
      std::copy_n(tile, size, out + first);
    };
    ForEachUniformTile<Float>(context, StreamOf(context), output.size(), kIsNormal ? 8 : 0, write);
  });
}

template <class Float>
void Drop(KernelContext& context, const Tensor& x, Tensor& output, Tensor& mask) {
  const double rate = NumberIn(context.input(1));
  const auto drop = [mask_of = DropoutMask<Float>(rate), in = Data<Float>(x),
                     out = MutableData<Float>(output), factors = MutableData<Float>(mask)](
                        int64_t first, const float* tile, int64_t size) {
    const DropoutMask<Float> local = mask_of;  // It cannot alias the outputs.
    for (int64_t i = 0; i < size; ++i) factors[first + i] = local(tile[i]);
    for (int64_t i = first; i < first + size; ++i) out[i] = in[i] * factors[i];
  };
  RandomStream any{};  // A rate of 0 changes no state, so that runs need not take turns.
  ForEachUniformTile<float>(context, rate > 0 ? StreamOf(context) : any, x.size(), 1, drop);
}

void DropElements(KernelContext& context) {
  const Tensor x = Widened(context, context.input(0));
  WriteWidened(context, context.AllocateOutput(0), [&](Tensor& output) {
    WriteWidened(context, context.AllocateOutput(1), [&](Tensor& mask) {
      Dispatch<kWorkingFloats>(x.dtype(),
                               [&]<class Float>() { Drop<Float>(context, x, output, mask); });
    });
  });
}

/// Class c has the tickets from element c up to the next.
template <class Float>
Pointers DealTickets(KernelContext& context, std::span<const Float> weights) {
  const int64_t classes = std::ssize(weights);
  if (const auto bad = FindFirst(context, 0, classes,
                                 [=](int64_t c) { return !Lottery::IsWeight(weights[c]); })) {
    Fail("weights[{}] is negative or not finite", *bad);
  }
  const int64_t highest =
      Largest(context, classes, 0, [=](int64_t c) { return Lottery::RankOf(weights[c]); });
  if (highest == 0) Fail("weights has no positive element");
  const Lottery lottery(classes, highest);
  return PointersOfLengths(context, classes,
                           [=](int64_t c) { return lottery.TicketsOf(weights[c]); });
}

class WeightedChoice final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    is_constant_ = AreConstant(context.node(), {0});
  }

  void Launch(KernelContext& context) const override {
    constexpr int64_t kSearchCost = 8;
    const auto choose = [tickets = Tickets(context),
                         out = MutableData<int64_t>(context.AllocateOutput(0))](
                            int64_t first, const double* tile, int64_t size) {
      FindHolders(tickets, tile, size, out + first);
    };
    ForEachUniformTile<double>(context, StreamOf(context), context.output(0).size(), kSearchCost,
                               choose);
  }

 private:
  /// The binary searches go level by level, so that their loads overlap, and without branches.
  static void FindHolders(Pointers tickets, const double* uniforms, int64_t count,
                          int64_t* holders) {
    std::array<int64_t, kUniformsPerTile> drawn;
    for (int64_t i = 0; i < count; ++i) drawn[i] = Lottery::Draw(uniforms[i], tickets.back());
    std::fill_n(holders, count, 0);
    for (int64_t left = RowCount(tickets); left > 1; left -= left / 2) {
      for (int64_t i = 0; i < count; ++i)
        holders[i] += left / 2 * static_cast<int64_t>(tickets[holders[i] + left / 2] <= drawn[i]);
    }
  }

  Pointers Tickets(KernelContext& context) const {
    const auto deal = [&] {
      const Tensor& weights = context.input(0);
      return Dispatch<kWorkingFloats>(weights.dtype(), [&]<class Float>() {
        return DealTickets(context, weights.values<Float>());
      });
    };
    if (!is_constant_) return deal();
    return kept_.Get([&] {
      const Pointers tickets = deal();
      return CountedVector<int64_t>(tickets.begin(), tickets.end(), context.lasting_memory());
    });
  }

  bool is_constant_ = false;
  Prepared<CountedVector<int64_t>> kept_;
};

const KernelRegistration kRandomKernels[] = {
    {kPrimUniformReal, kCpu, MakeKernel(DrawNumbers<false>)},
    {kPrimStandardNormal, kCpu, MakeKernel(DrawNumbers<true>)},
    {kPrimRandomChoice, kCpu, MakeKernel<WeightedChoice>()},
    {kPrimDropout, kCpu, MakeKernel(DropElements)},
};

}  // namespace
}  // namespace sporadic::cpu
