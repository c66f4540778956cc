#include <sporadic/internal/prepared.h>
#include <sporadic/ops/reduce.h>

#include <variant>

#include "algorithms/chain.h"
#include "algorithms/dense_product.h"
#include "algorithms/working.h"
#include "fusion/products.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// The matrices of an operand, as the product uses them.
struct Factor {
  Factor(KernelContext& context, size_t input, bool is_transposed, const Shape& batch)
      : elements(Widened(context, context.input(input))) {
    const int64_t width = elements.dim(-1);
    columns = is_transposed ? elements.dim(-2) : width;
    row_stride = is_transposed ? 1 : width;
    column_stride = is_transposed ? width : 1;
    starts =
        OffsetsOfAll(context, batch, BroadcastStrides(elements.shape(), batch.rank() + 2).begin());
  }

  template <class T>
  MatrixView<T> View(int64_t matrix) const {
    return {Data<T>(elements) + starts[matrix], row_stride, column_stride};
  }

  Tensor elements;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
  std::span<const int64_t> starts;
};

/// They are unsigned, so that they wrap.
void MultiplyIntegers(const KernelContext& context, const Factor& a, const Factor& b, int64_t rows,
                      uint64_t* product) {
  const auto multiply_row = [&](int64_t job) {
    const int64_t matrix = job / rows;
    const std::span out(product + job * b.columns, b.columns);
    const int64_t step = b.column_stride;
    std::ranges::fill(out, 0);
    Heartbeat beat(context);
    for (int64_t k = 0; k < a.columns; ++k, beat(std::ssize(out))) {
      const uint64_t weight = *a.View<uint64_t>(matrix).At(job % rows, k);
      const uint64_t* const terms = b.View<uint64_t>(matrix).At(k, 0);
      for (int64_t j = 0; j < std::ssize(out); ++j) out[j] += weight * terms[j * step];
    }
  };
  ForEach(context, std::ssize(a.starts) * rows, multiply_row, a.columns * b.columns);
}

class DenseProduct final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    transposes_a_ = context.attr<bool>("transpose_a");
    transposes_b_ = context.attr<bool>("transpose_b");
    chain_ = Chain(context.node());
    const Abstract& b = context.node().inputs[1][0].abstract();
    packs_b_ = b.value.defined() && b.shape.rank() == 2 && kWorkingFloats.contains(b.dtype);
  }

  void Launch(KernelContext& context) const override {
    Tensor& result = context.AllocateOutput(0);
    const ChainRun then(chain_, context, result);
    if (result.size() == 0 || context.input(0).size() == 0) {
      Clear(context, result);
      return then.Apply(0, result.size());
    }
    // With one right factor for all, the left ones are a single matrix.
    const bool is_one = context.input(1).rank() == 2 && !transposes_a_;
    const Shape batch(std::span(result.shape().begin(), is_one ? 0 : result.rank() - 2));
    const int64_t rows = is_one ? result.size() / result.dim(-1) : result.dim(-2);
    const Factor a(context, 0, transposes_a_, batch);
    const Factor b(context, 1, transposes_b_, batch);
    WriteWidened(context, result, [&](Tensor& product) {
      if (dtypes::kInteger.contains(product.dtype()))
        return MultiplyIntegers(context, a, b, rows, MutableData<uint64_t>(product));
      Dispatch<kWorkingFloats>(product.dtype(), [&]<class Float>() {
        MultiplyFloats(context, a, b, rows, MutableData<Float>(product), then);
      });
    });
  }

 private:
  template <class Float>
  void MultiplyFloats(const KernelContext& context, const Factor& a, const Factor& b, int64_t rows,
                      Float* out, const ChainRun& then) const {
    Product<Float> first{a.View<Float>(0), b.View<Float>(0), out, b.columns, rows,
                         b.columns,        a.columns};
    if (packs_b_) {
      const auto pack = [&] { return Packed(PackedFactor(first.b, first.depth, first.columns)); };
      std::get<PackedFactor<Float>>(packed_b_.Get(pack)).Into(first);
    }
    const int64_t matrices = std::ssize(a.starts);
    const ProductBlocks blocks(first, matrices > context.threads() ? 1 : context.threads());
    const auto multiply = [&](int64_t job) {
      const int64_t matrix = job / blocks.count();
      Product<Float> product = first;
      product.a = a.View<Float>(matrix);
      if (!packs_b_) product.b = b.View<Float>(matrix);
      product.c += matrix * rows * b.columns;
      const auto done = blocks.Run(context, product, job % blocks.count());
      then.ApplyToBlock(matrix * rows + done.top, done.rows, b.columns, done.left,
                        done.left + done.columns);
    };
    ForEach(context, matrices * blocks.count(), multiply,
            blocks.count() > 1 ? kChunkSize : CostOf(first) + 64);
  }

  using Packed = std::variant<PackedFactor<float>, PackedFactor<double>>;

  bool transposes_a_ = false;
  bool transposes_b_ = false;
  bool packs_b_ = false;
  Prepared<Packed> packed_b_;
  Chain chain_;
};

const KernelRegistration kMatMulKernels[] = {
    {kPrimMatMul, kCpu, MakeKernel<DenseProduct>()},
    {kPrimFusedMatMul, kCpu, MakeKernel<DenseProduct>()},
};

}  // namespace
}  // namespace sporadic::cpu
