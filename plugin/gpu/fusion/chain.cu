#include "fusion/chain.h"

#include "algorithms/strided.h"
#include "kernels.h"

// Elementwise steps on float32, in one pass over memory. A thread keeps several numbers in
// registers, so it chooses each step's function once for all of them.

namespace sporadic::gpu {
namespace {

constexpr int kHeld = 16;
using Held = std::array<float, kHeld>;

/// How a tensor that is broadcast to the result gives each pack of that.
struct ChainOperand {
  enum Form : uint8_t {
    kNumber,  ///< Its one element, or else `number`.
    kWhole,
    kRow,      ///< Such as a bias. All of a thread's packs meet the same part of it.
    kColumn,   ///< A number for each row.
    kPacks,    ///< Any other that has the last dim.
    kRepeats,  ///< Any other that lacks it.
  };

  Form form = kNumber;
  float number = 0;
  Span<const float> elements = {};
  Divider by_row = {};  ///< Of packs.
  Walker walker = {};   ///< Of packs, or for `kRepeats` of the elements that each fill one.
};

struct DeviceStep {
  Function function;
  bool is_operand_first;
  ChainOperand operand;
};

template <Function kFunction>
__device__ void ApplyToEach(Held& a, const Held& b, bool is_b_first = false) {
  if (is_b_first) {
    SPORADIC_UNROLL
    for (int i = 0; i < kHeld; ++i) a[i] = Apply(kFunction, b[i], a[i]);
  } else {
    SPORADIC_UNROLL
    for (int i = 0; i < kHeld; ++i) a[i] = Apply(kFunction, a[i], b[i]);
  }
}

__device__ inline void ApplyToHeld(Function function, Held& a, Held b, bool is_b_first) {
  using enum Function;
  switch (function) {
    case kAdd: return ApplyToEach<kAdd>(a, b);
    case kSub: return ApplyToEach<kSub>(a, b, is_b_first);
    case kMul: return ApplyToEach<kMul>(a, b);
    case kDiv: return ApplyToEach<kDiv>(a, b, is_b_first);
    case kMaximum: return ApplyToEach<kMaximum>(a, b, is_b_first);
    case kMinimum: return ApplyToEach<kMinimum>(a, b, is_b_first);
    case kNeg: return ApplyToEach<kNeg>(a, b);
    case kAbs: return ApplyToEach<kAbs>(a, b);
    case kReLU: return ApplyToEach<kReLU>(a, b);
    case kLeakyReLU: return ApplyToEach<kLeakyReLU>(a, b);
    case kSqrt: return ApplyToEach<kSqrt>(a, b);
    case kLog: return ApplyToEach<kLog>(a, b);
    case kExp: return ApplyToEach<kExp>(a, b);
    case kTanh: return ApplyToEach<kTanh>(a, b);
    case kSigmoid: return ApplyToEach<kSigmoid>(a, b);
    case kElu: return ApplyToEach<kElu>(a, b);
    default: break;
  }
  // The others have one copy of their code. The numbers rotate, as a register has no index.
  SPORADIC_KEEP_ROLLED
  for (int turn = 0; turn < kHeld; ++turn) {
    const float result = Apply(function, is_b_first ? b[0] : a[0], is_b_first ? a[0] : b[0]);
    SPORADIC_UNROLL
    for (int i = 1; i < kHeld; ++i) {
      a[i - 1] = a[i];
      b[i - 1] = b[i];
    }
    a[kHeld - 1] = result;
  }
}

/// A thread's packs are `threads` apart. Past the end it reads its first again.
template <int kCount>
struct ChainKernel {
  using Floats = Pack<float, kCount>;
  static constexpr int kPacks = kHeld / kCount;
  using Places = std::array<int64_t, kPacks>;

  __device__ void operator()(int64_t first) const {
    Places places;
    SPORADIC_UNROLL
    for (int p = 0; p < kPacks; ++p)
      places[p] = first + p * threads < out.size() ? first + p * threads : first;
    Held held = Load(start, places);
    SPORADIC_KEEP_ROLLED
    for (int s = 0; s < step_count; ++s) {
      const DeviceStep& step = steps[s];
      ApplyToHeld(step.function, held, Load(step.operand, places), step.is_operand_first);
    }
    SPORADIC_UNROLL
    for (int p = 0; p < kPacks; ++p) {
      Floats pack;
      for (int j = 0; j < kCount; ++j) pack[j] = held[p * kCount + j];
      if (p == 0 || places[p] != first) out[places[p]] = pack;
    }
  }

  __device__ static Held Load(const ChainOperand& from, Places places) {
    const Span<const Floats> packs(reinterpret_cast<const Floats*>(from.elements.data()),
                                   from.elements.size() / kCount);
    if (from.form == ChainOperand::kWhole) return Join([&](int p) { return packs[places[p]]; });
    if (from.form == ChainOperand::kRow) {
      const Floats pack = packs[from.by_row(places[0]).remainder];
      return Join([&](int) { return pack; });
    }
    if (from.form == ChainOperand::kNumber) {
      const float number = from.elements.empty() ? from.number : from.elements[0];
      return Join([&](int) { return Repeated(number); });
    }
    if (from.form == ChainOperand::kColumn)
      return Join([&](int p) { return Repeated(from.elements[from.by_row(places[p]).quotient]); });
    SPORADIC_UNROLL
    for (int p = 0; p < kPacks; ++p) places[p] = from.walker(places[p]);
    if (from.form == ChainOperand::kPacks) return Join([&](int p) { return packs[places[p]]; });
    return Join([&](int p) { return Repeated(from.elements[places[p]]); });
  }

  __device__ static Floats Repeated(float number) {
    Floats pack;
    for (int j = 0; j < kCount; ++j) pack[j] = number;
    return pack;
  }

  template <class PackAt>
  __device__ static Held Join(const PackAt& pack_at) {
    Held held;
    SPORADIC_UNROLL
    for (int p = 0; p < kPacks; ++p) {
      const Floats pack = pack_at(p);
      for (int j = 0; j < kCount; ++j) held[p * kCount + j] = pack[j];
    }
    return held;
  }

  Span<Floats> out;
  int64_t threads;
  ChainOperand start;
  int step_count = 0;
  DeviceStep steps[kLongestChain] = {};
};

bool IsRow(const Strided& view) { return view.strides == Shape{0, 1}; }

ChainOperand OperandInPacks(KernelContext& context, const Tensor& x, const Shape& result, int count,
                            int64_t threads) {
  Strided view = BroadcastView(x.shape(), result);
  if (view.is_contiguous()) return {.form = ChainOperand::kWhole, .elements = In<float>(x)};
  if (x.size() == 1) return {.elements = In<float>(x)};
  const int64_t row = view.dims[-1] / count;
  if (IsRow(view) && threads % row == 0) return {ChainOperand::kRow, 0, In<float>(x), Divider(row)};
  if (view.strides == Shape{1, 0}) return {ChainOperand::kColumn, 0, In<float>(x), Divider(row)};
  if (view.strides[-1] == 1)
    return {ChainOperand::kPacks, 0, In<float>(x), {}, {context, InPacks(view, count)}};
  view.dims[view.dims.rank() - 1] = row;
  return {ChainOperand::kRepeats, 0, In<float>(x), {}, {context, view}};
}

const Tensor& ChainInput(const KernelContext& context, size_t operand) {
  return operand == 0 ? context.input(0) : context.input(1, operand - 1);
}

template <int kCount>
void RunInPacks(KernelContext& context, std::span<const ChainStep> steps, int64_t row,
                Tensor& result) {
  // The threads are whole rows.
  const int64_t threads = CeilDiv(result.size() / row, kHeld / kCount) * (row / kCount);
  const auto operand = [&](size_t input) {
    return OperandInPacks(context, ChainInput(context, input), result.shape(), kCount, threads);
  };
  ChainKernel<kCount> kernel{Out<Pack<float, kCount>>(result), threads, operand(0)};
  for (const auto& [applied, input, is_operand_first] : steps) {
    const ChainOperand number{.number = static_cast<float>(applied.operand.value_or(0))};
    kernel.steps[kernel.step_count++] = {applied.function, is_operand_first,
                                         input ? operand(*input) : number};
  }
  ForEach(context, kernel.threads, kernel);
}

class FusedChain final : public KernelMod {
 public:
  void Init(const InitContext& context) override { steps_ = StepsOf(context.node()); }
  void Launch(KernelContext& context) const override { RunChain(context, steps_); }

 private:
  std::vector<ChainStep> steps_;
};

void FuseChain(RewriteContext& context) {
  const std::vector<Link> chain = TraceChain(context.result());
  if (chain.size() < 2) return;
  context.Replace(AddWithChain(kPrimFusedElementwise, {chain.front().before().value()}, {}, chain));
}

const KernelRegistration kChainKernel(kPrimFusedElementwise, backend::kName,
                                      MakeKernel<FusedChain>(), {{DType::kFloat32}});
// It would take the steps within any other pattern, so it comes last.
const RewriteRegistration kChainRule({"chain", Stage::kFuse, backend::kName, FuseChain, -1});

}  // namespace

void RunChain(KernelContext& context, std::span<const ChainStep> steps) {
  Tensor& result = context.AllocateOutputOverInput(0);
  if (result.size() == 0) return;
  constexpr int kWidest = 4;
  bool is_wide = true;
  std::optional<int64_t> row;
  const auto note_layout = [&](size_t input) {
    const Strided view = BroadcastView(ChainInput(context, input).shape(), result.shape());
    is_wide &= view.dims[-1] % kWidest == 0;
    if (IsRow(view)) row = view.dims[-1];
  };
  note_layout(0);
  for (const ChainStep& step : steps) note_layout(step.operand.value_or(0));
  if (is_wide) return RunInPacks<kWidest>(context, steps, row.value_or(kWidest), result);
  RunInPacks<1>(context, steps, row.value_or(1), result);
}

}  // namespace sporadic::gpu
