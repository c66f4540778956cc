#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

class CooProduct final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    is_constant_ = AreConstant(context.node(), {0, 1, 2});
  }

  void Launch(KernelContext& context) const override {
    Tensor& product = context.AllocateOutput(0);
    if (product.size() == 0) {  // It may yet have more rows than could be grouped.
      CheckedCoo(context);
      return;
    }
    const Tensor& dense = context.input(3);
    const SparseRows matrix = Matrix(context);
    GatherRows(context,
               {.pointers = matrix.pointers,
                .sources = matrix.columns,
                .source_bound = kMatrixColumns,
                .weights = AsWeights(context, matrix.values),
                .kept_tiles = is_constant_ ? &tiles_ : nullptr},
               AttrOf<bool>(context, "adjoint_dt") ? TransposedDense(context, dense, true) : dense,
               product);
  }

 private:
  SparseRows Matrix(KernelContext& context) const {
    const auto read = [&] { return CheckedCooRows(context, AttrOf<bool>(context, "adjoint_st")); };
    if (!is_constant_) return read();
    const auto& [pointers, columns, values] = kept_.Get([&] {
      const SparseRows rows = read();
      return std::array{Lasting(context, rows.pointers), Lasting(context, rows.columns),
                        Lasting(context, rows.values)};
    });
    return {pointers, {"the columns", columns}, values};
  }

  bool is_constant_ = false;
  Prepared<std::array<Tensor, 3>> kept_;
  Prepared<KeptTiles> tiles_;
};

const KernelRegistration kCooMatmulKernel =
    OnDevice(kPrimSparseTensorDenseMatmul, MakeKernel<CooProduct>());

}  // namespace
}  // namespace sporadic::gpu
