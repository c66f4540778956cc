#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
#include "algorithms/merge.h"
#include "algorithms/row_gather.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

void MulBatch(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  const Tensor& dense = context.input(5);
  const Shape strides = BroadcastStrides(dense.shape(), 3);
  Tensor& y = context.AllocateOutput(4);
  Take(context, dense, Offsets(context, x, strides[0], strides[1], strides[2]), y);
  Combine(context, Operation::kMultiply, x.values, y);
  PassOnPositions(context);
}

void RowSoftmax(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  Softmax(context, x.pointers, x.values, context.AllocateOutput(4));
  PassOnPositions(context);
}

template <class Index>
void SetSum(KernelContext& context, const Merge& merge, const CsrBatch& a, const Index* a_columns,
            const CsrBatch& b, const Index* b_columns) {
  constexpr DTypeSet kAddends =
      DType::kUInt32 | DType::kFloat32 | DType::kFloat64 | dtypes::kComplex;
  const IndexWriter columns = AllocateIndices(context, 3, {merge.size()});
  Tensor& y = context.AllocateOutput(4, {merge.size()});
  Dispatch<kAddends>(SummedAs(y.dtype()), [&]<class T>() {
    const std::array scales{Data<T>(context.input(10))[0], Data<T>(context.input(11))[0]};
    merge.ForEach(context, [=, left = Data<T>(a.values), right = Data<T>(b.values),
                            out = MutableData<T>(y)](const Merge::Step& step) {
      columns.Set(step.place, *step.Pick(a_columns, b_columns));
      const T first = scales[step.in_left() ? 0 : 1] * *step.Pick(left, right);
      out[step.place] = step.in_both() ? first + scales[1] * right[step.right] : first;
    });
  });
}

void AddBatches(KernelContext& context) {
  const CsrBatch a = Canonical(context, CheckedBatch(context, 0));
  const CsrBatch b = Canonical(context, CheckedBatch(context, 5));
  const std::span<int64_t> pointers = context.Scratch<int64_t>(std::ssize(a.pointers));
  const Merge merge(context, {a.pointers, a.indices()}, {b.pointers, b.indices()}, pointers);
  ScanToPointers(context, pointers);
  SetBatchPointers(context, a.batch, a.rows, pointers);

  if (a.col_indices.dtype() == DType::kInt32 && b.col_indices.dtype() == DType::kInt32) {
    SetSum(context, merge, a, Data<int32_t>(a.col_indices), b, Data<int32_t>(b.col_indices));
  } else {
    SetSum(context, merge, a, AsInt64(context, a.indices()).data(), b,
           AsInt64(context, b.indices()).data());
  }
}

class MatMul final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    x1_ = {context, "x1"};
    x2_ = {context, "x2"};
    transposes_output_ = context.attr<bool>("transpose_output");
    conjugates_output_ = context.attr<bool>("conjugate_output");
  }

  void Launch(KernelContext& context) const override {
    const CsrBatch x1 = CheckedBatch(context);
    const Tensor& x2 = context.input(5);
    Tensor& y = context.AllocateOutput(0);
    if (y.size() == 0) return;
    const CsrBatch a = InForm(context, x1, x1_);
    const Tensor b = x2_.transpose ? TransposedDense(context, x2, x2_.conjugate) : x2;
    if (transposes_output_) {
      Tensor product = ScratchTensor(context, y.dtype(), {a.batch, a.rows, b.dim(b.rank() - 1)});
      Multiply(context, a, b, product.mutable_data());
      TransposeDense(context, product, y);
    } else {
      Multiply(context, a, b, y.mutable_data());
    }
    if (conjugates_output_) Conjugate(context, y);
  }

 private:
  /// A batch is one product: of the matrices along a diagonal, and the dense ones stacked.
  static void Multiply(KernelContext& context, const CsrBatch& a, const Tensor& b, void* result) {
    const int64_t width = b.dim(b.rank() - 1);
    Tensor product = TensorAt(result, b.dtype(), {a.batch * a.rows, width});
    const RowGather gather{
        .pointers = a.pointers,
        .sources = a.batch == 1 ? a.indices()
                                : Indices("the columns", Offsets(context, a, a.columns, 0, 1)),
        .source_bound = "the rows of x2_dense",
        .weights = a.values.data()};
    GatherRows(context, gather, b.Reshape({a.batch * a.columns, width}), product);
  }

  OperandForm x1_;
  OperandForm x2_;
  bool transposes_output_ = false;
  bool conjugates_output_ = false;
};

const KernelRegistration kCsrArithmeticKernels[] = {
    {kPrimSparseMatrixMul, kCpu, MakeKernel(MulBatch)},
    {kPrimSparseMatrixSoftmax, kCpu, MakeKernel(RowSoftmax)},
    {kPrimSparseMatrixAdd, kCpu, MakeKernel(AddBatches)},
    {kPrimSparseMatrixMatMul, kCpu, MakeKernel<MatMul>()},
};

}  // namespace
}  // namespace sporadic::cpu
