#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// A scalar `values` serves every entry. Without a `filler`, other elements are zero or empty.
void Densify(KernelContext& context, const Coordinates& x, const Tensor& values,
             const Tensor* filler) {
  const Shape& shape = context.output_shape(0);
  DispatchElement(values.dtype(), [&]<class Element>() {
    WriteElements<Element>(context, 0, shape, [&](Element* out) {
      Fill(context, out, shape.size(), filler ? *ElementsOf<Element>(context, *filler) : Element());
      const Sorted sorted =
          SortKeys(context, LeadingOffsets(context, x, x.rank), BitsBelow(shape.size()));
      ForEach(context, x.size,
              [=, count = x.size, step = values.rank(),
               in = ElementsOf<Element>(context, values)](int64_t i) {
                const bool is_last_there = i + 1 == count || sorted.keys[i + 1] != sorted.keys[i];
                if (is_last_there) out[sorted.keys[i]] = in[sorted.order[i] * step];
              });
    });
  });
}

void ToDense(KernelContext& context) {
  Densify(context, CheckedCoo(context), context.input(1), nullptr);
}

class ToDenseV2 final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    validates_ = context.attr<bool>("validate_indices");
  }

  void Launch(KernelContext& context) const override {
    const auto [indices, shape, values, filler] = context.inputs<4>();
    const Coordinates x = CheckedCoordinates(context, "indices", indices, DimsIn(shape));
    if (validates_) CheckCanonical(context, "indices", x);
    Densify(context, x, values, &filler);
  }

 private:
  bool validates_ = true;
};

template <Operation kOperation>
void Cwise(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Tensor& dense = context.input(3);
  const std::span<int64_t> offsets = Offsets(context, x, BroadcastStrides(dense.shape(), x.rank));
  Tensor& y = context.AllocateOutput(0);
  Take(context, dense, offsets, y);
  if (kOperation == Operation::kDivide) {
    if (const std::optional<int64_t> n = FindZero(context, y)) {
      Fail("x2{} is zero, and would divide entry {}", PositionToString(dense.shape(), offsets[*n]),
           *n);
    }
  }
  Combine(context, kOperation, context.input(1), y);
}

void DenseAdd(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  Tensor& y = context.AllocateOutput(0);
  Permute(context, context.input(3), {}, y);
  AddAt(context, LeadingOffsets(context, x, x.rank), context.input(1), y);
}

const KernelRegistration kCooDenseKernels[] = {
    {kPrimSparseToDense, kCpu, MakeKernel(ToDense)},
    {kPrimSparseToDenseV2, kCpu, MakeKernel<ToDenseV2>()},
    {kPrimSparseDenseCwiseAdd, kCpu, MakeKernel(Cwise<Operation::kAdd>)},
    {kPrimSparseDenseCwiseMul, kCpu, MakeKernel(Cwise<Operation::kMultiply>)},
    {kPrimSparseDenseCwiseDiv, kCpu, MakeKernel(Cwise<Operation::kDivide>)},
    {kPrimSparseTensorDenseAdd, kCpu, MakeKernel(DenseAdd)},
};

}  // namespace
}  // namespace sporadic::cpu
