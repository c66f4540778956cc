#include <sporadic/ops/csr.h>

#include <suitesparse/amd.h>

#include <vector>

#include "algorithms/abandonable.h"
#include "algorithms/counted.h"
#include "algorithms/csr_batch.h"
#include "algorithms/divider.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// Gives the pointers and columns of `x`'s entries, and returns their order.
Order SetPositions(KernelContext& context, const Coordinates& x) {
  const int64_t batch = x.rank == 3 ? x.dims[0] : 1;
  const int64_t rows = x.dims[x.rank - 2];
  const Groups groups = GroupByKey(context, LeadingOffsets(context, x, x.rank - 1), batch * rows);
  SetBatchPointers(context, batch, rows, groups.pointers);
  ForEach(context, x.size, [&, columns = AllocateIndices(context, 3)](int64_t i) {
    columns.Set(i, x[groups.order[i]][x.rank - 1]);
  });
  return groups.order;
}

void FromCoo(KernelContext& context) {
  PermuteOutput(context, 4, context.input(1), SetPositions(context, CheckedCoo(context)));
}

void FromDense(KernelContext& context) {
  const auto [dense, indices] = context.inputs<2>();
  const Coordinates x = CheckedCoordinates(context, "indices", indices, dense.shape());
  const Order order = SetPositions(context, x);
  TakeOutput(context, 4, dense,
             Compose(context, {LeadingOffsets(context, x, x.rank)}, order).positions);
}

void ToCoo(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  const int64_t rank = context.input(0).size();
  ForEachRun(
      context, x.pointers,
      [rank, out = AllocateIndices(context, 0), columns = x.indices(),
       divide = Divider(std::max<int64_t>(x.rows, 1))](int64_t row, int64_t begin, int64_t end) {
        const auto [b, r] = divide(row);
        for (int64_t k = begin; k < end; ++k) {
          if (rank == 3) out.Set(k * rank, static_cast<int64_t>(b));
          out.Set((k + 1) * rank - 2, r);
          out.Set((k + 1) * rank - 1, columns[k]);
        }
      });
  context.SetOutput(1, x.values);
}

void BatchToDense(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;
  Clear(context, y);
  AddAt(context, Offsets(context, x, x.rows * x.columns, x.columns, 1), x.values, y);
}

void CountEntries(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  ForEach(context, x.batch, [&, counts = AllocateIndices(context, 0)](int64_t b) {
    counts.Set(b, x.pointers[(b + 1) * x.rows] - x.pointers[b * x.rows]);
  });
}

class TransposeBatch final : public KernelMod {
 public:
  void Init(const InitContext& context) override { conjugate_ = context.attr<bool>("conjugate"); }

  void Launch(KernelContext& context) const override {
    const CsrBatch x = CheckedBatch(context);
    SetBatchPointers(
        context, x.batch, x.columns,
        Transpose(context, x, conjugate_, context.AllocateOutput(3), context.AllocateOutput(4)));
  }

 private:
  bool conjugate_ = false;
};

/// One matrix, and all the memory that ordering it takes.
struct Ordering {
  Ordering(Pointers stacked, std::span<const int64_t> all_columns, const Memory& memory)
      : pointers(stacked.begin(), stacked.end(), memory),
        columns(all_columns.begin() + stacked.front(), all_columns.begin() + stacked.back(),
                memory),
        permutation(RowCount(stacked), memory),
        // AMD allocates for itself, at most these words by its manual. Ours are never touched.
        allowance(memory.Allocate(SizeOf(DType::kInt64) *
                                  (4 * std::ssize(columns) + 10 * std::ssize(pointers)))) {
    for (int64_t& pointer : pointers) pointer -= stacked.front();
  }

  /// AMD orders A + A^T, so rows serve as its columns. It takes them unsorted and with duplicates.
  bool Find() {
    static_assert(std::is_same_v<SuiteSparse_long, int64_t>);
    const int64_t none = 0;  // It refuses a null pointer.
    return amd_l_order(std::ssize(permutation), pointers.data(),
                       columns.empty() ? &none : columns.data(), permutation.data(), nullptr,
                       nullptr) >= AMD_OK;
  }

  CountedVector<int64_t> pointers;
  CountedVector<int64_t> columns;
  CountedVector<int64_t> permutation;
  std::shared_ptr<void> allowance;
};

void OrderByMinimumDegree(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  const IndexWriter out = AllocateIndices(context, 0);
  if (x.rows == 0) return;
  const std::span<const int64_t> columns = AsInt64(context, x.indices());
  const auto order_matrix = [&](int64_t b) {
    const auto ordering = std::make_shared<Ordering>(x.pointers.subspan(b * x.rows, x.rows + 1),
                                                     columns, context.working_memory());
    const auto find = [ordering] { return ordering->Find(); };
    if (!(std::ssize(ordering->columns) > kChunkSize ? RunAbandonably(context, find) : find()))
      Fail(ErrorKind::kLimit, "there is not enough memory to order matrix {}", b);
    for (int64_t i = 0; i < x.rows; ++i) out.Set(b * x.rows + i, ordering->permutation[i]);
  };
  constexpr int64_t kCostPerRow = 256;
  ForEach(context, x.batch, order_matrix, std::min(x.rows, kChunkSize) * kCostPerRow);
}

const KernelRegistration kCsrStructureKernels[] = {
    {kPrimSparseTensorToCSRSparseMatrix, kCpu, MakeKernel(FromCoo)},
    {kPrimDenseToCSRSparseMatrix, kCpu, MakeKernel(FromDense)},
    {kPrimCSRSparseMatrixToSparseTensor, kCpu, MakeKernel(ToCoo)},
    {kPrimCSRSparseMatrixToDense, kCpu, MakeKernel(BatchToDense)},
    {kPrimSparseMatrixNNZ, kCpu, MakeKernel(CountEntries)},
    {kPrimSparseMatrixTranspose, kCpu, MakeKernel<TransposeBatch>()},
    {kPrimSparseMatrixOrderingAMD, kCpu, MakeKernel(OrderByMinimumDegree)},
};

}  // namespace
}  // namespace sporadic::cpu
