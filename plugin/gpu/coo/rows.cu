#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// Row g of `product` sums the entries of group g, each times its row of `dense`.
void MultiplyGroups(KernelContext& context, Groups groups, Ints columns, const Tensor& values,
                    bool conjugate, const Tensor& dense, Tensor& product) {
  Tensor weights = Taken(context, values, groups.order);
  if (conjugate) Conjugate(context, weights);
  const Ints sources = Tabulate(context, columns.size(),
                                [=] __device__(int64_t i) { return columns[groups.order[i]]; });
  GatherRows(context, {groups.pointers, sources, AsWeights(context, weights)}, dense, product);
}

/// Gives the output.
Tensor& MultiplyCoo(KernelContext& context, bool adjoint, const Tensor& dense) {
  const Coordinates x = CheckedCoo(context);
  Tensor& product = context.AllocateOutput(0);
  if (product.size() == 0) return product;
  const Groups rows = GroupByKey(context, Column(context, x, adjoint ? 1 : 0), product.dim(0));
  MultiplyGroups(context, rows, Column(context, x, adjoint ? 0 : 1), context.input(1), adjoint,
                 dense, product);
  return product;
}

void Matmul(KernelContext& context) {
  const Tensor& dense = context.input(3);
  MultiplyCoo(context, AttrOf<bool>(context, "adjoint_st"),
              AttrOf<bool>(context, "adjoint_dt") ? TransposedDense(context, dense, true) : dense);
}

void Addmm(KernelContext& context) {
  Tensor& y = MultiplyCoo(context, false, context.input(3));
  Tensor addend = ScratchTensor(context, y.dtype(), y.shape());
  context.stream().Copy(context.input(4), addend);
  Combine(context, Operation::kMultiply, context.input(5), y);
  Combine(context, Operation::kMultiply, context.input(6), addend);
  Combine(context, Operation::kAdd, addend, y);
}

/// A number of any real dtype.
struct Scale {
  double real;
  uint64_t integer;  // In two's complement, if the dtype is an integer.
};

template <class T>
Span<Scale> ReadScale(KernelContext& context, Span<const T> given) {
  return Tabulate<Scale>(context, 1, [=] __device__(int64_t) {
    return Scale{static_cast<double>(given[0]),
                 std::is_integral_v<T> ? static_cast<uint64_t>(given[0]) : 0};
  });
}

template <class T>
__device__ bool Convert(Scale scale, T& converted) {
  if constexpr (std::is_integral_v<T>) {
    converted = static_cast<T>(scale.integer);
    return static_cast<uint64_t>(converted) == scale.integer &&
           (static_cast<double>(converted) < 0) == (scale.real < 0);
  } else {
    converted = static_cast<T>(scale.real);
    return true;
  }
}

template <class T>
void WriteScale(KernelContext& context, Span<Scale> scale, Span<T> out, std::string message) {
  Check(
      context, 1, [=] __device__(int64_t) { return !Convert(scale[0], out[0]); },
      std::move(message), [=] __device__(int64_t, Numbers numbers) { numbers(scale[0].integer); });
}

/// An input of one number, converted to `dtype`.
Tensor ScaleAs(KernelContext& context, size_t input, DType dtype) {
  const Tensor& given = context.input(input);
  Span<Scale> scale;
  DispatchNumber<dtypes::kReal>(given.dtype(),
                                [&]<class T>() { scale = ReadScale(context, In<T>(given)); });
  Tensor converted = ScratchTensor(context, dtype, {});
  const std::string value = dtypes::kUnsigned.contains(given.dtype()) ? "{u}" : "{}";
  DispatchNumber<dtypes::kReal>(dtype, [&]<class T>() {
    WriteScale(context, scale, Out<T>(converted),
               InputName(context, input) + " = " + value + " does not fit " + ToString(dtype));
  });
  return converted;
}

/// One row of indices that are [2, entries].
Ints CheckedAxis(KernelContext& context, size_t first, int64_t axis) {
  const Indices indices = context.input(first);
  const int64_t entries = indices.size() / 2;
  const Ints own =
      Tabulate(context, entries, [=] __device__(int64_t n) { return indices[axis * entries + n]; });
  CheckInRange(context, ElementName(InputName(context, first), axis), own,
               {context.input(first + 2).integer(axis),
                axis == 0 ? "the rows of the matrix" : "the columns of the matrix"});
  return own;
}

void Sspaddmm(KernelContext& context) {
  const Ints x1_rows = CheckedAxis(context, 0, 0);
  const Ints x1_columns = CheckedAxis(context, 0, 1);
  const Ints x2_rows = CheckedAxis(context, 3, 0);
  const Ints x2_columns = CheckedAxis(context, 3, 1);
  const Tensor& dense = context.input(6);
  const Tensor alpha = ScaleAs(context, 7, dense.dtype());
  const Tensor beta = ScaleAs(context, 8, dense.dtype());

  const Groups rows = Trimmed(
      context, FindRuns(context, Coordinates::OfVector(x2_rows), {context.input(5).integer(0)}));
  const Ints firsts =
      Tabulate(context, rows.size(), [=] __device__(int64_t g) { return rows.first(g); });
  const Sorted appearance =
      SortPairs(context, firsts, Iota(context, rows.size()), BitsBelow(x2_rows.size()));
  const int64_t width = dense.dim(1);
  const Tensor table = AsUnrounded(context, dense);
  Tensor product = ScratchTensor(context, table.dtype(), {rows.size(), width});
  MultiplyGroups(context, rows, x2_columns, AsUnrounded(context, context.input(4)), false, table,
                 product);
  Combine(context, Operation::kMultiply, AsUnrounded(context, alpha), product);
  Tensor scaled = ScratchTensor(context, dense.dtype(), {x1_rows.size()});
  context.stream().Copy(context.input(1), scaled);
  Combine(context, Operation::kMultiply, beta, scaled);

  const int64_t count = scaled.size() + product.size();
  const Span<int64_t> indices = Out<int64_t>(context.AllocateOutput(0, {2, count}));
  const Elements out(context.AllocateOutput(1, {count}));
  const Elements of_x1(scaled);
  const Elements of_product(Converted(context, product, dense.dtype()));
  ForEach(context, count, [=] __device__(int64_t n) {
    if (n < of_x1.size()) {
      indices[n] = x1_rows[n];
      indices[count + n] = x1_columns[n];
      return out.Set(n, of_x1, n);
    }
    const int64_t g = (n - of_x1.size()) / width;
    const int64_t column = (n - of_x1.size()) % width;
    indices[n] = x2_rows[appearance.keys[g]];
    indices[count + n] = column;
    out.Set(n, of_product, appearance.values[g] * width + column);
  });
}

void SparseSoftmax(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Runs groups = FindRuns(context, x, Leading(DimsIn(context.input(2)), x.rank - 1));
  Tensor sorted = Taken(context, context.input(1), groups.order);
  Softmax(context, groups.pointers, sorted, sorted);
  Put(context, sorted, groups.order, context.AllocateOutput(0));
}

const KernelRegistration kCooRowsKernels[] = {
    OnGpu(kPrimSparseTensorDenseMatmul, Matmul),
    OnGpu(kPrimSparseAddmm, Addmm),
    OnGpu(kPrimSspaddmm, Sspaddmm),
    OnGpu(kPrimSparseSoftmax, SparseSoftmax),
};

}  // namespace
}  // namespace sporadic::gpu
