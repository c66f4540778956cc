#include "algorithms/sparse_factor.h"

namespace sporadic::cpu {

void SparseFactor::MultiplyByRows(KernelContext& context, const SparseRows& matrix,
                                  const Tensor& dense, Tensor& product) const {
  GatherRows(context,
             {.pointers = matrix.pointers,
              .sources = matrix.columns,
              .source_bound = kMatrixColumns,
              .weights = AsWeights(context, matrix.values),
              .then = &chain_},
             dense, product);
}

SlicedMatrix SparseFactor::Slice(KernelContext& context, const SparseRows& matrix,
                                 const Tensor& dense) {
  CheckInRange(context, matrix.columns, {dense.dim(0), kMatrixColumns});
  return {context, AsInt64(context, matrix.pointers), matrix.columns, dense.dim(0), matrix.values};
}

SparseFactor::Kept SparseFactor::Keep(KernelContext& context, const SparseRows& matrix,
                                      const Tensor& dense) {
  CheckInRange(context, matrix.columns, {dense.dim(0), kMatrixColumns});
  Tensor columns = LastingTensor(context, dense.dim(0) <= INT32_MAX ? DType::kInt32 : DType::kInt64,
                                 matrix.columns.size());
  ForEach(context, columns.size(),
          [from = matrix.columns, to = IndexWriter("the columns", columns)](int64_t k) {
            to.Set(k, from[k]);
          });
  const Pointers pointers = AsInt64(context, matrix.pointers);
  Tensor values = LastingTensor(context, matrix.values.dtype(), matrix.values.size());
  context.stream().Copy(matrix.values, values);
  return {{pointers.begin(), pointers.end(), context.lasting_memory()},
          std::move(columns),
          std::move(values)};
}

}  // namespace sporadic::cpu
