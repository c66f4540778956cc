#include <sporadic/ops/coo.h>

#include <limits>

#include "algorithms/softmax.h"
#include "algorithms/sparse_factor.h"
#include "fusion/products.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// Row g of `product` sums the entries of row g of `matrix`, each times its row of `dense`.
void MultiplyRows(KernelContext& context, const SparseRows& matrix, const Tensor& dense,
                  Tensor& product) {
  GatherRows(context,
             {.pointers = matrix.pointers,
              .sources = matrix.columns,
              .source_bound = "the rows of the dense operand",
              .weights = AsWeights(context, matrix.values)},
             dense, product);
}

SparseRows ByRows(KernelContext& context, const Coordinates& x, bool adjoint) {
  const int64_t row_axis = adjoint ? 1 : 0;
  const Groups rows = GroupByKey(context, Column(context, x, row_axis), x.dims[row_axis]);
  Tensor values = Permuted(context, context.input(1), rows.order);
  if (adjoint) Conjugate(context, values);
  return {rows.pointers, {"the columns", Column(context, x, 1 - row_axis, rows.order)}, values};
}

class Matmul final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    adjoints_ = {context.attr<bool>("adjoint_st"), context.attr<bool>("adjoint_dt")};
    matrix_.Init(context.node(), {0, 1, 2});
  }

  void Launch(KernelContext& context) const override {
    if (context.output_shape(0).size() == 0) {  // It may yet have more rows than could be grouped.
      CheckedCoo(context);
      context.AllocateOutput(0);
      return;
    }
    const Tensor& dense = context.input(3);
    matrix_.Multiply(
        context, [&] { return ByRows(context, CheckedCoo(context), adjoints_.sparse); },
        adjoints_.dense ? TransposedDense(context, dense, true) : dense);
  }

 private:
  ops::Adjoints adjoints_;
  SparseFactor matrix_;
};

void Addmm(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;
  MultiplyRows(context, ByRows(context, x, false), context.input(3), y);
  Dispatch<kSummedDTypes - dtypes::kHalf - dtypes::kComplex>(SummedAs(y.dtype()), [&]<class T>() {
    ForEach(context, y.size(),
            [out = MutableData<T>(y), addend = Data<T>(context.input(4)),
             alpha = *Data<T>(context.input(5)), beta = *Data<T>(context.input(6))](int64_t i) {
              out[i] = Plus(Times(alpha, out[i]), Times(beta, addend[i]));
            });
  });
}

/// An input of one number, converted to `dtype`.
Tensor ScaleAs(const KernelContext& context, size_t input, DType dtype) {
  static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold every integer");
  const Tensor& given = context.input(input);
  const long double scale = Dispatch<dtypes::kReal>(
      given.dtype(), [&]<class T>() -> long double { return +*Data<T>(given); });
  return Dispatch<dtypes::kReal>(dtype, [&]<class T>() {
    if constexpr (std::is_integral_v<T>) {
      if (scale < std::numeric_limits<T>::min() || scale > std::numeric_limits<T>::max()) {
        Fail("{} = {} does not fit {}", InputName(context, input), ElementToString(given, 0),
             dtype);
      }
    }
    return Tensor::Scalar(static_cast<T>(scale));
  });
}

/// A matrix whose indices are [2, entries].
struct TransposedCoo {
  TransposedCoo(KernelContext& context, size_t first) : dims(DimsIn(context.input(first + 2))) {
    const std::span<const int64_t> indices = AsInt64(context, IndexInput(context, first));
    for (int64_t axis = 0; axis < 2; ++axis) {
      axes[axis] = indices.subspan(axis * indices.size() / 2, indices.size() / 2);
      CheckInRange(
          context, {fmt::format("{}[{}]", InputName(context, first), axis), axes[axis]},
          {dims[axis], axis == 0 ? "the rows of the matrix" : "the columns of the matrix"});
    }
  }

  Shape dims;
  std::array<std::span<const int64_t>, 2> axes;
};

void Sspaddmm(KernelContext& context) {
  const TransposedCoo x1(context, 0);
  const TransposedCoo x2(context, 3);
  const Tensor& dense = context.input(6);
  const Tensor alpha = ScaleAs(context, 7, dense.dtype());
  const Tensor beta = ScaleAs(context, 8, dense.dtype());

  const Groups rows = FindRuns(context, Coordinates::OfVector(x2.axes[0], x2.dims[0]), 1);
  const Sorted appearance = SortKeys(
      context, Tabulate<int64_t>(context, rows.size(), [=](int64_t g) { return rows.first(g); }),
      BitsBelow(rows.pointers.back()));
  const int64_t width = dense.dim(1);
  const Tensor table = AsUnrounded(context, dense);
  Tensor product = ScratchTensor(context, table.dtype(), {rows.size(), width});
  const auto columns = Tabulate<int64_t>(context, rows.pointers.back(),
                                         [&](int64_t i) { return x2.axes[1][rows.order[i]]; });
  const Tensor values = Permuted(context, AsUnrounded(context, context.input(4)), rows.order);
  MultiplyRows(context, {rows.pointers, {"the columns", columns}, values}, table, product);

  const int64_t first = std::ssize(x1.axes[0]);  // Of the product's entries.
  const int64_t count = first + product.size();
  auto* const y_rows = MutableData<int64_t>(context.AllocateOutput(0, {2, count}));
  int64_t* const y_columns = y_rows + count;
  Dispatch<kSummedDTypes - dtypes::kComplex>(SummedAs(dense.dtype()), [&]<class T>() {
    T* const y = MutableData<T>(context.AllocateOutput(1, {count}));
    ForEach(context, first, [&, values = Data<T>(context.input(1))](int64_t n) {
      y_rows[n] = x1.axes[0][n];
      y_columns[n] = x1.axes[1][n];
      y[n] = Times(*Data<T>(beta), values[n]);
    });
    const auto append_row = [&, sums = Data<Unrounded<T>>(product)](int64_t g) {
      for (int64_t q = 0, place = first + g * width; q < width; ++q, ++place) {
        y_rows[place] = x2.axes[0][appearance.keys[g]];
        y_columns[place] = q;
        y[place] = static_cast<T>(
            Times<Unrounded<T>>(*Data<T>(alpha), sums[appearance.order[g] * width + q]));
      }
    };
    ForEach(context, rows.size(), append_row, width);
  });
}

void SparseSoftmax(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Groups groups = FindRuns(context, x, x.rank - 1);
  Tensor& y = context.AllocateOutput(0);
  if (groups.order.is_identity()) return Softmax(context, groups.pointers, context.input(1), y);
  Tensor sorted = Permuted(context, context.input(1), groups.order);
  Softmax(context, groups.pointers, sorted, sorted);
  Put(context, sorted, groups.order.positions, y);
}

const KernelRegistration kCooRowsKernels[] = {
    {kPrimSparseTensorDenseMatmul, kCpu, MakeKernel<Matmul>()},
    {kPrimFusedSparseTensorDenseMatmul, kCpu, MakeKernel<Matmul>()},
    {kPrimSparseAddmm, kCpu, MakeKernel(Addmm)},
    {kPrimSspaddmm, kCpu, MakeKernel(Sspaddmm)},
    {kPrimSparseSoftmax, kCpu, MakeKernel(SparseSoftmax)},
};

}  // namespace
}  // namespace sporadic::cpu
