#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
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

/// The part of a row that a merge has not taken yet. Its columns ascend.
template <class Index>
struct RowRest {
  RowRest(const CsrBatch& x, const Index* all_columns, int64_t row)
      : columns(all_columns), next(x.pointers[row]), end(x.pointers[row + 1]) {}

  bool empty() const { return next == end; }
  Index column() const { return columns[next]; }

  const Index* columns;
  int64_t next;
  int64_t end;
};

template <class Index>
int64_t SizeOfUnion(RowRest<Index> a, RowRest<Index> b) {
  int64_t size = 0;
  for (; !a.empty() && !b.empty(); ++size) {
    const Index left = a.column();
    const Index right = b.column();
    a.next += left <= right;
    b.next += right <= left;
  }
  return size + (a.end - a.next) + (b.end - b.next);
}

template <class Index>
void SetSum(KernelContext& context, const CsrBatch& a, const Index* a_columns, const CsrBatch& b,
            const Index* b_columns) {
  const Pointers work = Tabulate<int64_t>(context, std::ssize(a.pointers), [&](int64_t row) {
    return a.pointers[row] + b.pointers[row];
  });
  const std::span<int64_t> pointers = context.Scratch<int64_t>(std::ssize(work));
  ForEachRow(context, work, [&](int64_t row, int64_t, int64_t) {
    pointers[row] = SizeOfUnion<Index>({a, a_columns, row}, {b, b_columns, row});
  });
  ScanToPointers(context, pointers);
  SetBatchPointers(context, a.batch, a.rows, pointers);

  constexpr DTypeSet kAddends =
      DType::kUInt32 | DType::kFloat32 | DType::kFloat64 | dtypes::kComplex;
  const IndexWriter y_columns = AllocateIndices(context, 3, {pointers.back()});
  Tensor& y = context.AllocateOutput(4, {pointers.back()});
  Dispatch<kAddends>(SummedAs(y.dtype()), [&]<class T>() {
    const auto add_row = [&a, &b, a_columns, b_columns, y_columns,
                          alpha = *Data<T>(context.input(10)), beta = *Data<T>(context.input(11)),
                          out = MutableData<T>(y)](int64_t row, int64_t place, int64_t /*end*/) {
      RowRest left(a, a_columns, row);
      RowRest right(b, b_columns, row);
      const auto take_left = [&, values = Data<T>(a.values)] {
        return alpha * values[left.next++];
      };
      const auto take_right = [&, values = Data<T>(b.values)] {
        return beta * values[right.next++];
      };
      const auto append = [&](Index column, const auto& take) {
        y_columns.Set(place, column);
        out[place++] = take();
      };
      while (!left.empty() && !right.empty()) {
        if (left.column() < right.column()) {
          append(left.column(), take_left);
        } else if (right.column() < left.column()) {
          append(right.column(), take_right);
        } else {
          append(left.column(), [&] { return take_left() + take_right(); });
        }
      }
      while (!left.empty()) append(left.column(), take_left);
      while (!right.empty()) append(right.column(), take_right);
    };
    ForEachRow(context, pointers, add_row);
  });
}

void AddBatches(KernelContext& context) {
  const CsrBatch a = Canonical(context, CheckedBatch(context, 0));
  const CsrBatch b = Canonical(context, CheckedBatch(context, 5));
  if (a.col_indices.dtype() == DType::kInt32 && b.col_indices.dtype() == DType::kInt32) {
    SetSum(context, a, Data<int32_t>(a.col_indices), b, Data<int32_t>(b.col_indices));
  } else {
    SetSum(context, a, AsInt64(context, a.indices()).data(), b,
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
