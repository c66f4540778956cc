#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

constexpr DTypeSet kScaledDTypes = kSummedDTypes - dtypes::kComplex;
constexpr DTypeSet kAddmmDTypes = kScaledDTypes - dtypes::kHalf;

template <class T>
void ScaleAndAdd(KernelContext& context, Span<T> y) {
  const Span<const T> addend = In<T>(context.input(4));
  const Span<const T> alpha = In<T>(context.input(5));
  const Span<const T> beta = In<T>(context.input(6));
  ForEach(context, std::ssize(y), [=] __device__(int64_t i) {
    y[i] = Plus(Times(alpha[0], y[i]), Times(beta[0], addend[i]));
  });
}

void Addmm(KernelContext& context) {
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) {  // It may yet have more rows than could be grouped.
    CheckedCoo(context);
    return;
  }
  MultiplyRows(context, CheckedCooRows(context, false), context.input(3), y);
  DispatchNumber<kAddmmDTypes>(SummedAs(y.dtype()),
                               [&]<class T>() { ScaleAndAdd(context, Out<T>(y)); });
}

/// A number of any real dtype.
struct Scale {
  double real;
  uint64_t integer;  // In two's complement.
  bool is_integer;

  /// False if it does not fit.
  template <class T>
  __device__ bool ConvertTo(T& converted) const {
    if constexpr (std::is_integral_v<T>) {
      converted = static_cast<T>(integer);
      return static_cast<uint64_t>(converted) == integer &&
             (static_cast<double>(converted) < 0) == (real < 0);
    } else if constexpr (HalfElement<T>) {
      converted = static_cast<T>(real);
      return true;
    } else {  // By way of `real`, a large integer would be rounded twice.
      converted = !is_integer ? static_cast<T>(real)
                  : real < 0  ? static_cast<T>(static_cast<int64_t>(integer))
                              : static_cast<T>(integer);
      return true;
    }
  }
};

template <class T>
Span<Scale> ReadScale(KernelContext& context, Span<const T> given) {
  return Tabulate<Scale>(context, 1, [=] __device__(int64_t) {
    return Scale{static_cast<double>(given[0]),
                 std::is_integral_v<T> ? static_cast<uint64_t>(given[0]) : 0,
                 std::is_integral_v<T>};
  });
}

template <class T>
Finding WriteScale(KernelContext& context, Span<Scale> scale, Span<T> out) {
  return FindFirst(context, 0, 1, [=] __device__(int64_t) { return !scale[0].ConvertTo(out[0]); });
}

/// An input of one number, converted to `dtype`.
Tensor ScaleAs(KernelContext& context, size_t input, DType dtype) {
  const Tensor& given = context.input(input);
  Span<Scale> scale;
  DispatchNumber<dtypes::kReal>(given.dtype(),
                                [&]<class T>() { scale = ReadScale(context, In<T>(given)); });
  Tensor converted = ScratchTensor(context, dtype, {});
  Finding misfit;
  DispatchNumber<dtypes::kReal>(
      dtype, [&]<class T>() { misfit = WriteScale(context, scale, Out<T>(converted)); });
  if (!misfit) return converted;
  const std::string value = dtypes::kUnsigned.contains(given.dtype()) ? "{u}" : "{}";
  RefuseAt(context, misfit,
           InputName(context, input) + " = " + value + " does not fit " + ToString(dtype),
           [=] __device__(int64_t, Numbers numbers) { numbers(scale[0].integer); });
  return converted;
}

/// A matrix whose indices are [2, entries].
struct TransposedCoo {
  Ints rows;
  Ints columns;
};

TransposedCoo CheckedTransposedCoo(KernelContext& context, size_t first) {
  const Ints indices = AsInt64(context, IndexInput(context, first));
  const int64_t entries = std::ssize(indices) / 2;
  const auto checked = [&](int64_t axis, std::string_view meaning) {
    const Ints own = indices.subspan(axis * entries, entries);
    CheckInRange(context, {ElementName(InputName(context, first), axis), own},
                 {context.input(first + 2).integer(axis), meaning});
    return own;
  };
  return {checked(0, "the rows of the matrix"), checked(1, kMatrixColumns)};
}

/// Gives the entries of x1, and then the rows of `product` in order of `appearance` in x2.
template <class T>
void SetScaledEntries(KernelContext& context, TransposedCoo x1, Span<const T> beta, Ints x2_rows,
                      Sorted appearance, const Tensor& product, Span<const T> alpha) {
  const int64_t first = std::ssize(x1.rows);  // Of the product's entries.
  const int64_t count = first + product.size();
  const int64_t width = product.dim(1);
  const Span<int64_t> indices = Out<int64_t>(context.AllocateOutput(0, {2, count}));
  const Span<T> y = Out<T>(context.AllocateOutput(1, {count}));
  const Span<const T> values = In<T>(context.input(1));
  ForEach(context, first, [=] __device__(int64_t n) {
    indices[n] = x1.rows[n];
    indices[count + n] = x1.columns[n];
    y[n] = Times(beta[0], values[n]);
  });
  const Span<const Unrounded<T>> sums = In<Unrounded<T>>(product);
  ForEachCell(context, product.dim(0), width, [=] __device__(int64_t g, int64_t column) {
    const int64_t n = first + g * width + column;
    indices[n] = x2_rows[appearance.keys[g]];
    indices[count + n] = column;
    y[n] =
        static_cast<T>(Times<Unrounded<T>>(alpha[0], sums[appearance.order[g] * width + column]));
  });
}

void Sspaddmm(KernelContext& context) {
  const TransposedCoo x1 = CheckedTransposedCoo(context, 0);
  const TransposedCoo x2 = CheckedTransposedCoo(context, 3);
  const Tensor& dense = context.input(6);
  const Tensor alpha = ScaleAs(context, 7, dense.dtype());
  const Tensor beta = ScaleAs(context, 8, dense.dtype());

  const Groups rows =
      FindRuns(context, Coordinates::OfVector(x2.rows), {context.input(5).integer(0)});
  const Sorted appearance =
      SortKeys(context, FirstItems(context, rows), BitsBelow(std::ssize(x2.rows)));
  const Ints columns = Column(context, Coordinates::OfVector(x2.columns), 0, rows.order);
  const Tensor values = Permuted(context, AsUnrounded(context, context.input(4)), rows.order);
  const Tensor table = AsUnrounded(context, dense);
  Tensor product = ScratchTensor(context, table.dtype(), {rows.size(), dense.dim(1)});
  MultiplyRows(context, {rows.pointers, {"the columns", columns}, values}, table, product);
  DispatchNumber<kScaledDTypes>(SummedAs(dense.dtype()), [&]<class T>() {
    SetScaledEntries(context, x1, In<T>(beta), x2.rows, appearance, product, In<T>(alpha));
  });
}

const KernelRegistration kUnifiedProductKernels[] = {
    OnDevice(kPrimSparseAddmm, Addmm),
    OnDevice(kPrimSspaddmm, Sspaddmm),
};

}  // namespace

SparseRows CheckedCooRows(KernelContext& context, bool adjoint) {
  const Coordinates x = CheckedCoo(context);
  const int64_t row_axis = adjoint ? 1 : 0;
  const Groups rows =
      GroupByKey(context, Column(context, x, row_axis), context.input(2).integer(row_axis));
  Tensor values = context.input(1);
  if (adjoint && dtypes::kComplex.contains(values.dtype())) {
    values = ScratchTensor(context, values.dtype(), values.shape());
    Permute(context, context.input(1), rows.order, values);
    Conjugate(context, values);
  } else {
    values = Permuted(context, values, rows.order);
  }
  return {rows.pointers, {"the columns", Column(context, x, 1 - row_axis, rows.order)}, values};
}

void MultiplyRows(KernelContext& context, const SparseRows& matrix, const Tensor& dense,
                  Tensor& product) {
  GatherRows(context,
             {.pointers = matrix.pointers,
              .sources = matrix.columns,
              .source_bound = kMatrixColumns,
              .weights = AsWeights(context, matrix.values)},
             dense, product);
}

}  // namespace sporadic::SPORADIC_DEVICE
