#include <sporadic/internal/divider.h>
#include <sporadic/ops/csr.h>

#include <suitesparse/amd.h>

#include <vector>

#include "algorithms/abandonable.h"
#include "algorithms/counted.h"
#include "algorithms/csr_batch.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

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

void PointersToRows(KernelContext& context) {
  const Pointers pointers =
      CheckedPointers(context, IndexInput(context, 0), context.output_shape(0)[0]);
  ForEachRun(context, pointers,
             [rows = AllocateIndices(context, 0)](int64_t row, int64_t begin, int64_t end) {
               rows.Fill(begin, end, row);
             });
}

const KernelRegistration kCsrStructureKernels[] = {
    {kPrimCSR2COO, kCpu, MakeKernel(PointersToRows)},
    {kPrimCSRSparseMatrixToSparseTensor, kCpu, MakeKernel(ToCoo)},
    {kPrimSparseMatrixOrderingAMD, kCpu, MakeKernel(OrderByMinimumDegree)},
};

}  // namespace
}  // namespace sporadic::cpu
