#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <numeric>
#include <utility>

#include "layout.h"

namespace sporadic {
namespace {

struct BatchDims {
  explicit BatchDims(const Shape& shape)
      : is_batch(shape.rank() == 3),
        matrices(is_batch ? shape[0] : 1),
        rows(shape[shape.rank() - 2]),
        columns(shape[shape.rank() - 1]) {
    if (rows == INT64_MAX || matrices == INT64_MAX) {
      Fail("the shape {} is too large for csr", shape);
    }
  }
  int64_t pointer_count() const { return Shape{matrices, rows + 1}.size(); }

  bool is_batch;
  int64_t matrices;
  int64_t rows;
  int64_t columns;
};

void CheckIndexVector(std::string_view name, const Tensor& part, int64_t length) {
  if (!dtypes::kIndex.contains(part.dtype()) || part.shape() != Shape{length}) {
    Fail("{} is {}{}; expected {} elements of {}", name, part.dtype(), part.shape(), length,
         dtypes::kIndex);
  }
}

/// Checks that the elements from `first` to `last` rise from 0 to `total`.
void CheckPointers(std::string_view name, const Tensor& pointers, int64_t first, int64_t last,
                   int64_t total) {
  for (int64_t i = first + 1; i <= last; ++i) {
    if (pointers.integer(i) < pointers.integer(i - 1)) {
      Fail("{}[{}] = {} is below its predecessor", name, i, pointers.integer(i));
    }
  }
  for (const auto& [i, expected] : {std::pair(first, int64_t{0}), std::pair(last, total)}) {
    if (pointers.integer(i) != expected) {
      Fail("{}[{}] = {}; expected {}", name, i, pointers.integer(i), expected);
    }
  }
}

int64_t BatchStart(const CsrTensor& csr, int64_t matrix) {
  return csr.batch_pointers.defined() ? csr.batch_pointers.integer(matrix)
                                      : matrix * csr.indices.size();
}

/// Calls `visit(matrix, row, begin, end)` for each row. The pointers must be valid.
template <class Visit>
void ForEachRow(const CsrTensor& csr, const BatchDims& dims, const Visit& visit) {
  for (int64_t matrix = 0; matrix < dims.matrices; ++matrix) {
    const int64_t start = BatchStart(csr, matrix);
    for (int64_t row = 0; row < dims.rows; ++row) {
      const int64_t at = matrix * (dims.rows + 1) + row;
      visit(matrix, row, start + csr.indptr.integer(at), start + csr.indptr.integer(at + 1));
    }
  }
}

}  // namespace

bool CheckCsr(const CsrTensor& csr) {
  const Shape shape = SpecOf(csr).shape;
  if ((shape.rank() != 2 && shape.rank() != 3) || csr.values.rank() != 1) {
    Fail("values {} and the dense shape {} are not those of a matrix, or of a batch of them",
         csr.values.shape(), shape);
  }
  const BatchDims dims(shape);
  CheckIndexVector("indices", csr.indices, csr.values.size());
  CheckIndexVector("indptr", csr.indptr, dims.pointer_count());
  if (csr.batch_pointers.defined()) {
    CheckIndexVector("batch_pointers", csr.batch_pointers, dims.matrices + 1);
    CheckPointers("batch_pointers", csr.batch_pointers, 0, dims.matrices, csr.values.size());
  } else if (dims.matrices != 1) {
    Fail("a batch of {} matrices needs batch_pointers", dims.matrices);
  }
  for (int64_t matrix = 0; matrix < dims.matrices; ++matrix) {
    const int64_t first = matrix * (dims.rows + 1);
    CheckPointers("indptr", csr.indptr, first, first + dims.rows,
                  BatchStart(csr, matrix + 1) - BatchStart(csr, matrix));
  }

  bool is_canonical = true;
  ForEachRow(csr, dims, [&](int64_t, int64_t, int64_t begin, int64_t end) {
    int64_t previous = -1;
    for (int64_t k = begin; k < end; ++k) {
      const int64_t index = csr.indices.integer(k);
      if (index < 0 || index >= dims.columns) {
        Fail("indices[{}] = {} is outside [0, {})", k, index, dims.columns);
      }
      if (index <= std::exchange(previous, index)) is_canonical = false;
    }
  });
  return is_canonical;
}

CooTensor CsrToCoo(const CsrTensor& csr) {
  const Shape shape = SpecOf(csr).shape;
  const BatchDims dims(shape);
  Tensor indices = Tensor::Uninitialized(DType::kInt64, {csr.values.size(), shape.rank()});
  int64_t* next = indices.mutable_values<int64_t>().data();
  ForEachRow(csr, dims, [&](int64_t matrix, int64_t row, int64_t begin, int64_t end) {
    for (int64_t k = begin; k < end; ++k) {
      if (dims.is_batch) *next++ = matrix;
      *next++ = row;
      *next++ = csr.indices.integer(k);
    }
  });
  return {indices, csr.values, Tensor::Of<int64_t>({shape.begin(), shape.end()})};
}

CsrTensor CooToCsr(const CooTensor& coo) {
  const Shape shape = SpecOf(coo).shape;
  const BatchDims dims(shape);
  CsrTensor csr{Tensor::Zeros(DType::kInt64, {dims.pointer_count()}),
                Tensor::Uninitialized(DType::kInt64, coo.values.shape()), coo.values,
                coo.dense_shape, Tensor::Zeros(DType::kInt64, {dims.matrices + 1})};
  const std::span indptr = csr.indptr.mutable_values<int64_t>();
  const std::span batch_pointers = csr.batch_pointers.mutable_values<int64_t>();
  const int64_t* next = coo.indices.values<int64_t>().data();
  for (int64_t& column : csr.indices.mutable_values<int64_t>()) {
    const int64_t matrix = dims.is_batch ? *next++ : 0;
    ++batch_pointers[matrix + 1];
    ++indptr[matrix * (dims.rows + 1) + *next++ + 1];
    column = *next++;
  }
  std::partial_sum(batch_pointers.begin(), batch_pointers.end(), batch_pointers.begin());
  for (int64_t matrix = 0; matrix < dims.matrices; ++matrix) {
    const std::span own = indptr.subspan(matrix * (dims.rows + 1), dims.rows + 1);
    std::partial_sum(own.begin(), own.end(), own.begin());
  }
  return csr;
}

}  // namespace sporadic
