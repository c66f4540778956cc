#include <sporadic/internal/fused.h>

#include "algorithms/row_gather.h"
#include "kernels.h"
#include "simd/dots.h"
#include "simd/softmax.h"

// Two passes, each of which gathers from one table: the first takes a few rows at a time from their
// products to their softmax, and the second sums.

namespace sporadic::cpu {
namespace {

class Attention : public KernelMod {
 public:
  void Init(const InitContext& context) override { chain_ = Chain(context.node()); }

 protected:
  /// `a`, `b` and `dense` are the inputs from `first` on. The pattern has been checked.
  void Attend(KernelContext& context, size_t first, Pointers rows, const Indices& columns) const {
    Tensor& result = context.AllocateOutput(0);
    if (result.size() == 0) return;
    const Tensor& a = context.input(first);
    const Tensor& b = context.input(first + 1);
    Tensor scores = ScratchTensor(context, a.dtype(), {columns.size()});
    char* const out = MutableData<char>(scores);
    const ChainRun steps(chain_, context, scores);
    const DotsFunction dots = ChooseDots(a.dtype());
    const SoftmaxFunction softmax = ChooseSoftmax(a.dtype());

    const auto score_rows = [&](int64_t row, Pointers some) {
      std::array<int64_t, 2 * kTileSize> pairs;
      for (int64_t begin = some.front(); begin < some.back(); begin += kTileSize) {
        const int64_t count = std::min(kTileSize, some.back() - begin);
        for (int64_t i = 0; i < count; ++i) {
          while (rows[row + 1] <= begin + i) ++row;
          pairs[2 * i] = row;
          pairs[2 * i + 1] = columns[begin + i];
        }
        dots({a.data(), b.data(), a.dim(1), pairs.data(), out + begin * SizeOf(a.dtype())}, 0,
             count);
        steps.Apply(begin, count);
      }
      softmax(some, out, out, SoftmaxForm::kPlain);
    };
    ForEachRowRange(context, rows, score_rows, 8 + a.dim(1) / 8);
    GatherRows(context,
               {.pointers = rows,
                .sources = columns,
                .source_bound = "the columns of the matrix",
                .weights = out},
               context.input(first + 2), result);
  }

 private:
  Chain chain_;
};

class CooAttention final : public Attention {
 public:
  void Launch(KernelContext& context) const override {
    const auto [indices, dense_shape, a, b] = context.inputs<4>();
    const Shape dims = DimsIn(dense_shape);
    const Coordinates x = CheckedCoordinates(
        context, "indices", indices, {std::min(dims[0], a.dim(0)), std::min(dims[1], b.dim(0))});
    if (context.output_shape(0).size() == 0) return Attend(context, 2, {}, {"", indices});
    const Groups rows = GroupByKey(context, Column(context, x, 0), dims[0]);
    Attend(context, 2, rows.pointers, {"the columns", Column(context, x, 1, rows.order)});
  }
};

class CsrAttention final : public Attention {
 public:
  void Launch(KernelContext& context) const override {
    const Indices columns = IndexInput(context, 1);
    const Pointers rows = CheckedPointers(context, IndexInput(context, 0), columns.size());
    CheckedPointers(context, IndexInput(context, 3), columns.size());
    const Bound of_b{context.input(5).dim(0), "the rows of b"};
    const Bound of_matrix{context.input(6).dim(0), "the columns of the matrix"};
    CheckInRange(context, columns, of_b.limit < of_matrix.limit ? of_b : of_matrix);
    Attend(context, 4, rows, columns);
  }
};

const KernelRegistration kAttentionKernels[] = {
    {kPrimFusedSparseAttention, kCpu, MakeKernel<CooAttention>()},
    {kPrimFusedCSRAttention, kCpu, MakeKernel<CsrAttention>()},
};

}  // namespace
}  // namespace sporadic::cpu
