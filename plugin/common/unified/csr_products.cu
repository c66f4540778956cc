#include <sporadic/internal/prepared.h>
#include <sporadic/ops/csr.h>

#include "kernels.h"
#include "unified/csr.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

bool IsAdjoint(const KernelContext& context, const std::string& name) {
  return AttrOf<bool>(context, "adjoint_" + name);
}
bool IsTransposed(const KernelContext& context, const std::string& name) {
  return IsAdjoint(context, name) || AttrOf<bool>(context, "transpose_" + name);
}

/// A sparse operand of a product, in the five inputs from `first` on.
class BatchFactor {
 public:
  BatchFactor(size_t first, std::string name) : first_(first), name_(std::move(name)) {}

  /// `x` as the attributes transpose_NAME and adjoint_NAME have it. That of a constant is kept.
  CsrBatch InForm(KernelContext& context, const CsrBatch& x) const {
    if (!IsTransposed(context, name_)) return x;
    if (!AreConstant(context.node(), {first_, first_ + 1, first_ + 2, first_ + 3, first_ + 4}))
      return Transposed(context, x);
    const auto& [pointers, columns, values] = kept_.Get([&] {
      const CsrBatch y = Transposed(context, x);
      return std::array{Lasting(context, y.pointers), Lasting(context, y.col_indices),
                        Lasting(context, y.values)};
    });
    return {x.batch, x.columns, x.rows, In<int64_t>(pointers), columns, values};
  }

 private:
  CsrBatch Transposed(KernelContext& context, const CsrBatch& x) const {
    const DType index = x.rows <= INT32_MAX ? DType::kInt32 : DType::kInt64;
    CsrBatch y{.batch = x.batch,
               .rows = x.columns,
               .columns = x.rows,
               .pointers = {},
               .col_indices = ScratchTensor(context, index, {x.entries()}),
               .values = ScratchTensor(context, x.values.dtype(), {x.entries()})};
    y.pointers = Transpose(context, x, y.col_indices, y.values);
    if (IsAdjoint(context, name_)) Conjugate(context, y.values);
    return y;
  }

  size_t first_;
  std::string name_;
  Prepared<std::array<Tensor, 3>> kept_;
};

class BatchMatMul final : public KernelMod {
 public:
  void Launch(KernelContext& context) const override;

 private:
  BatchFactor x1_{0, "x1"};
};

/// A batch is one product: of the matrices along a diagonal, and the dense ones stacked.
void BatchMatMul::Launch(KernelContext& context) const {
  const CsrBatch x1 = CheckedBatch(context);
  const Tensor& x2 = context.input(5);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;
  const CsrBatch a = x1_.InForm(context, x1);
  const Tensor b =
      IsTransposed(context, "x2") ? TransposedDense(context, x2, IsAdjoint(context, "x2")) : x2;
  const int64_t width = b.dim(b.rank() - 1);
  const bool transposes = AttrOf<bool>(context, "transpose_output");
  const Shape stacked{a.batch * a.rows, width};
  Tensor product = transposes ? ScratchTensor(context, y.dtype(), stacked)
                              : TensorAt(y.mutable_data(), y.dtype(), stacked);
  const RowGather gather{
      .pointers = a.pointers,
      .sources =
          a.batch == 1 ? a.indices() : Indices("the columns", Offsets(context, a, a.columns, 0, 1)),
      .source_bound = "the rows of x2_dense",
      .weights = AsWeights(context, a.values)};
  GatherRows(context, gather, b.Reshape({a.batch * a.columns, width}), product);
  if (transposes) TransposeDense(context, product.Reshape({a.batch, a.rows, width}), y);
  if (AttrOf<bool>(context, "conjugate_output")) Conjugate(context, y);
}

class SparseMatMul final : public KernelMod {
 public:
  void Launch(KernelContext& context) const override {
    const auto [x1, x2] = CheckedBatches(context);
    MultiplyBatches(context, a_.InForm(context, x1), b_.InForm(context, x2));
  }

 private:
  BatchFactor a_{0, "a"};
  BatchFactor b_{5, "b"};
};

const KernelRegistration kUnifiedCsrProductKernels[] = {
    OnDevice(kPrimSparseMatrixMatMul, MakeKernel<BatchMatMul>()),
    OnDevice(kPrimSparseMatrixSparseMatMul, MakeKernel<SparseMatMul>()),
};

}  // namespace
}  // namespace sporadic::SPORADIC_DEVICE
