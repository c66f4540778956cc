#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
#include "algorithms/sparse_factor.h"
#include "fusion/products.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

constexpr std::string_view kColumns = "the columns of the matrix";

Pointers CheckedIndptr(KernelContext& context) {
  return CheckedPointers(context, IndexInput(context, 0), context.input(1).size());
}

/// The positions that the first two inputs give, with the dims in the fourth.
CsrBatch CheckedPattern(KernelContext& context) {
  const Pointers pointers = CheckedIndptr(context);
  const int64_t columns = context.input(3).integer(1);
  CheckInRange(context, IndexInput(context, 1), {columns, kColumns});
  return {1, RowCount(pointers), columns, pointers, context.input(1), {}};
}

class CsrProduct final : public KernelMod {
 public:
  void Init(const InitContext& context) override { matrix_.Init(context.node(), {0, 1, 2, 3}); }

  void Launch(KernelContext& context) const override {
    const auto read = [&] {
      CheckPointers(context, IndexInput(context, 0), context.input(1).size());
      return SparseRows{IndexInput(context, 0), IndexInput(context, 1), context.input(2)};
    };
    matrix_.Multiply(context, read, context.input(4));
  }

 private:
  SparseFactor matrix_;
};

void ReduceSum(KernelContext& context) {
  const CsrBatch x = CheckedPattern(context);
  SumGroups(context, {x.pointers, {}}, context.input(2), context.AllocateOutput(0));
}

/// Gives the output: for each entry, its block of `dense`, which is broadcast to the matrix.
Tensor& GatherBlocks(KernelContext& context, const Tensor& dense) {
  const CsrBatch x = CheckedPattern(context);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return y;
  const Shape strides = BroadcastStrides(dense.shape(), y.rank() + 1);
  const std::span<int64_t> starts = Offsets(context, x, 0, strides[0], strides[1]);
  const Shape block(std::span(y.shape().begin() + 1, y.shape().end()));
  const std::span<int64_t> within = OffsetsOfAll(context, block, strides.begin() + 2);
  DispatchBySize(y.dtype(), [&]<class Element>() {
    const auto copy_block = [=, width = std::ssize(within), in = Data<Element>(dense),
                             out = MutableData<Element>(y)](int64_t k) {
      for (int64_t j = 0; j < width; ++j) out[k * width + j] = in[starts[k] + within[j]];
    };
    ForEach(context, x.entries(), copy_block, std::ssize(within));
  });
  return y;
}

void Gather(KernelContext& context) { GatherBlocks(context, context.input(2)); }

void Mul(KernelContext& context) {
  Combine(context, Operation::kMultiply, context.input(2), GatherBlocks(context, context.input(4)));
}

void Div(KernelContext& context) {
  Tensor& y = GatherBlocks(context, context.input(4));
  if (dtypes::kInteger.contains(y.dtype())) {
    if (const std::optional<int64_t> i = FindZero(context, y)) {
      Fail("dense_tensor is zero where it would divide values{}", PositionToString(y.shape(), *i));
    }
  }
  Combine(context, Operation::kDivide, context.input(2), y);
}

void PointersToRows(KernelContext& context) {
  const Pointers pointers =
      CheckedPointers(context, IndexInput(context, 0), context.output_shape(0)[0]);
  ForEachRun(context, pointers,
             [rows = AllocateIndices(context, 0)](int64_t row, int64_t begin, int64_t end) {
               rows.Fill(begin, end, row);
             });
}

void RowsToPointers(KernelContext& context) {
  const Indices rows = IndexInput(context, 0);
  const int64_t height = context.input(1).integer(0);
  CheckSortedInRange(context, rows, {height, "the value of height"});
  const IndexWriter out = AllocateIndices(context, 0);
  const Pointers pointers = PointersOfSorted(context, rows, height);
  ForEach(context, height + 1, [=](int64_t row) { out.Set(row, pointers[row]); });
}

const KernelRegistration kCsrPlainKernels[] = {
    {kPrimCSRMV, kCpu, MakeKernel<CsrProduct>()},
    {kPrimCSRMM, kCpu, MakeKernel<CsrProduct>()},
    {kPrimFusedCSRMM, kCpu, MakeKernel<CsrProduct>()},
    {kPrimCSRReduceSum, kCpu, MakeKernel(ReduceSum)},
    {kPrimCSRGather, kCpu, MakeKernel(Gather)},
    {kPrimCSRMul, kCpu, MakeKernel(Mul)},
    {kPrimCSRDiv, kCpu, MakeKernel(Div)},
    {kPrimCSR2COO, kCpu, MakeKernel(PointersToRows)},
    {kPrimCOO2CSR, kCpu, MakeKernel(RowsToPointers)},
};

}  // namespace
}  // namespace sporadic::cpu
