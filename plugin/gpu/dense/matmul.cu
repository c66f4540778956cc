#include <sporadic/ops/reduce.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// The matrices of an operand, as the product uses them.
template <class W>
struct Factor {
  Factor(KernelContext& context, size_t input, bool is_transposed, const Shape& batch)
      : elements(In<W>(Widened(context, context.input(input)))) {
    const Shape& shape = context.input(input).shape();
    const int64_t width = shape[shape.rank() - 1];
    rows = is_transposed ? width : shape[shape.rank() - 2];
    columns = is_transposed ? shape[shape.rank() - 2] : width;
    row_stride = is_transposed ? 1 : width;
    column_stride = is_transposed ? width : 1;
    starts = OffsetsOfAll(context, batch, BroadcastStrides(shape, batch.rank() + 2).begin());
  }

  Span<const W> elements;
  Ints starts;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

/// For what the library cannot do. A thread keeps 4 by 4 sums in registers. Its columns are far
/// apart, so that neighbouring threads read neighbours.
template <class W>
void MultiplyTiles(KernelContext& context, const Shape& batch, Span<W> product) {
  constexpr int kSide = 4;
  const Factor<W> a(context, 0, AttrOf<bool>(context, "transpose_a"), batch);
  const Factor<W> b(context, 1, AttrOf<bool>(context, "transpose_b"), batch);
  const int64_t across = CeilDiv(b.columns, kSide);
  const int64_t tiles = CeilDiv(a.rows, kSide) * across;
  ForEach(context, a.starts.size() * tiles, [=] __device__(int64_t job) {
    const int64_t matrix = job / tiles;
    const int64_t top = job % tiles / across * kSide;
    const int64_t left = job % across;
    int64_t a_at[kSide];
    int64_t b_at[kSide];
    for (int i = 0; i < kSide; ++i) {  // Past an edge, the last row or column is read again.
      a_at[i] = a.starts[matrix] + std::min(top + i, a.rows - 1) * a.row_stride;
      b_at[i] = b.starts[matrix] + std::min(left + i * across, b.columns - 1) * b.column_stride;
    }
    W sums[kSide * kSide] = {};
    for (int64_t k = 0; k < a.columns; ++k) {
      for (int i = 0; i < kSide * kSide; ++i) {
        sums[i] += a.elements[a_at[i / kSide] + k * a.column_stride] *
                   b.elements[b_at[i % kSide] + k * b.row_stride];
      }
    }
    for (int i = 0; i < kSide * kSide; ++i) {
      const int64_t row = top + i / kSide;
      const int64_t column = left + i % kSide * across;
      if (row < a.rows && column < b.columns)
        product[(matrix * a.rows + row) * b.columns + column] = sums[i];
    }
  });
}

constexpr DTypeSet kMultipliedDTypes = kWorkingFloats | DType::kUInt64;

/// False unless the library can do it: each operand must have all of the batch or one matrix.
bool MultiplyByLibrary(KernelContext& context, int64_t batch, Tensor& product) {
  const auto [x, y] = context.inputs<2>();
  const bool transposes_a = AttrOf<bool>(context, "transpose_a");
  const int64_t terms = x.dim(transposes_a ? -2 : -1);
  const auto matrices = [](const Tensor& t) { return t.size() / (t.dim(-2) * t.dim(-1)); };
  if (!kWorkingFloats.contains(product.dtype()) || terms == 0) return false;
  if ((matrices(x) != 1 && matrices(x) != batch) || (matrices(y) != 1 && matrices(y) != batch))
    return false;
  int64_t rows = product.dim(-2);
  if (matrices(y) == 1 && !transposes_a) rows *= std::exchange(batch, 1);
  if (std::max({batch, rows, product.dim(-1), terms}) > INT32_MAX) return false;
  const auto factor = [&](const Tensor& operand, bool is_transposed) {
    const int64_t stride = matrices(operand) == 1 ? 0 : operand.dim(-2) * operand.dim(-1);
    return backend::MultiplyMatrices::Factor{DeviceData(Widened(context, operand)), stride,
                                             is_transposed};
  };
  QueueOf(context).AddProduct(
      {factor(x, transposes_a), factor(y, AttrOf<bool>(context, "transpose_b")),
       product.mutable_data(), product.dtype(), static_cast<int>(batch), static_cast<int>(rows),
       static_cast<int>(product.dim(-1)), static_cast<int>(terms)});
  return true;
}

class DenseProduct final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    if (dtypes::kFloat.contains(context.node().outputs[0][0].dtype)) backend::LoadProducts();
  }

  void Launch(KernelContext& context) const override {
    Tensor& result = context.AllocateOutput(0);
    if (result.size() == 0) return;
    const Shape batch = Leading(result.shape(), result.rank() - 2);
    WriteWidened(context, result, [&](Tensor& product) {
      if (MultiplyByLibrary(context, batch.size(), product)) return;
      DispatchNumber<kMultipliedDTypes>(SummedAs(product.dtype()), [&]<class W>() {
        MultiplyTiles(context, batch, Out<W>(product));
      });
    });
  }
};

const KernelRegistration kMatMulKernel = OnDevice(kPrimMatMul, MakeKernel<DenseProduct>());

}  // namespace
}  // namespace sporadic::gpu
