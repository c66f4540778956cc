#include <sporadic/ops/coo.h>

#include "algorithms/merge.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// Two canonical operands, each of three inputs, and the union of their positions.
class Union {
 public:
  explicit Union(KernelContext& context)
      : context_(&context), x1_(Checked(0)), x2_(Checked(3)), merge_(context, x1_, x2_) {}

  Merge& merge() { return merge_; }

  void SetIndices() const {
    auto* const out = MutableData<int64_t>(context_->AllocateOutput(0, {merge_.size(), x1_.rank}));
    DispatchRank(x1_.rank, [&](auto rank) {
      merge_.ForEach(*context_, [=, a = x1_.data(), b = x2_.data()](const Merge::Step& step) {
        const int64_t* const row = step.Pick(a, b, rank);
        for (int64_t d = 0; d < rank; ++d) out[step.place * rank + d] = row[d];
      });
    });
  }

  /// A value is `of_both(a, b)` where both operands have one, and otherwise `of_one(value)`.
  template <class T, class OfBoth, class OfOne>
  void SetValues(const OfBoth& of_both, const OfOne& of_one) const {
    T* const out = MutableData<T>(context_->AllocateOutput(1, {merge_.size()}));
    merge_.ForEach(*context_, [=, a = Data<T>(context_->input(1)),
                               b = Data<T>(context_->input(4))](const Merge::Step& step) {
      const T value = *step.Pick(a, b);
      out[step.place] = step.in_both() ? of_both(value, b[step.right]) : of_one(value);
    });
  }

 private:
  Coordinates Checked(size_t first) const {
    Coordinates x = CheckedCoo(*context_, first);
    CheckCanonical(*context_, InputName(*context_, first), x);
    return x;
  }

  KernelContext* context_;
  Coordinates x1_;
  Coordinates x2_;
  Merge merge_;
};

template <bool kIsMaximum>
void Extremum(KernelContext& context) {
  const Union both(context);
  both.SetIndices();
  Dispatch<dtypes::kReal>(context.output_dtype(1), [&]<class T>() {
    const auto choose = [](T a, T b) {
      if constexpr (!std::is_integral_v<T>) {
        if (std::isnan(+a)) return a;
      }
      return (kIsMaximum ? a > b : a < b) ? a : b;  // A NaN in b fails either comparison.
    };
    both.SetValues<T>(choose, [=](T value) { return choose(value, T(0)); });
  });
}

template <class T>
void DropSmallSums(KernelContext& context, Merge& merge) {
  using Magnitude = std::conditional_t<std::is_integral_v<T>, T, decltype(std::abs(T()))>;
  const Magnitude threshold = *Data<Magnitude>(context.input(6));
  const bool drops_nan = !std::is_integral_v<T> && AttrOf<bool>(context, "drop_nan");
  if (!(threshold > 0) && !drops_nan) return;
  merge.DropCommon(context, [=, a = Data<T>(context.input(1)), b = Data<T>(context.input(4))](
                                int64_t i, int64_t j) {
    if constexpr (std::is_integral_v<T>) {
      using Unsigned = std::make_unsigned_t<T>;
      const auto sum = static_cast<T>(Plus<Unsigned>(a[i], b[j]));
      return sum > -threshold && sum < threshold;
    } else {
      const Magnitude size = std::abs(a[i] + b[j]);
      return drops_nan ? !(size >= threshold) : size < threshold;
    }
  });
}

void Add(KernelContext& context) {
  constexpr DTypeSet kAddends = dtypes::kNumeric - dtypes::kUnsigned - dtypes::kHalf;
  Union both(context);
  const DType dtype = context.output_dtype(1);
  Dispatch<kAddends>(dtype, [&]<class T>() { DropSmallSums<T>(context, both.merge()); });
  both.SetIndices();
  Dispatch<kSummedDTypes - dtypes::kHalf>(SummedAs(dtype), [&]<class T>() {
    both.SetValues<T>([](T a, T b) { return Plus(a, b); }, std::identity());
  });
}

void AddGrad(KernelContext& context) {
  const auto checked = [&](size_t input) {
    const std::string_view name = InputName(context, input);
    Coordinates x = CheckedCoordinates(context, name, context.input(input), Shape::Unknown());
    CheckCanonical(context, name, x);
    return x;
  };
  const std::array operands{checked(1), checked(2)};
  const Coordinates sum = checked(3);
  for (size_t k = 0; k < operands.size(); ++k) {
    const Merge merge(context, operands[k], sum);
    DispatchBySize(context.output_dtype(k), [&]<class Element>() {
      merge.ForEach(context, [in = Data<Element>(context.input(0)),
                              out = MutableData<Element>(context.AllocateOutput(k))](
                                 const Merge::Step& step) {
        if (step.in_left()) out[step.left] = step.in_right() ? in[step.right] : Element();
      });
    });
  }
}

const KernelRegistration kCooUnionKernels[] = {
    {kPrimSparseSparseMinimum, kCpu, MakeKernel(Extremum<false>)},
    {kPrimSparseSparseMaximum, kCpu, MakeKernel(Extremum<true>)},
    {kPrimSparseAdd, kCpu, MakeKernel(Add)},
    {kPrimSparseAddGrad, kCpu, MakeKernel(AddGrad)},
};

}  // namespace
}  // namespace sporadic::cpu
