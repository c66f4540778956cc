#include <algorithm>

#include "references/plain.h"

namespace sporadic::kit {
namespace {

/// Of each matrix, as for entries.
Dense InForm(const Dense& x, bool is_transposed, bool is_adjoint) {
  if (!is_transposed && !is_adjoint) return x;
  Dense result = x;
  std::swap(result.shape[-1], result.shape[-2]);
  const int64_t rows = x.shape[-2];
  const int64_t columns = x.shape[-1];
  for (int64_t i = 0; i < std::ssize(x.values); ++i) {
    const int64_t at = i % (rows * columns);
    result.values[i - at + at % columns * rows + at / columns] =
        is_adjoint ? std::conj(x.values[i]) : x.values[i];
  }
  return result;
}

Dense Times(const Entries& a, int64_t rows, const Dense& b) {
  Shape shape = b.shape;
  shape[-2] = rows;
  Dense product = Dense::Filled(shape);
  const int64_t inner = b.shape[-2];
  const int64_t width = b.shape[-1];
  for (const auto& [matrix, row, column, value] : a) {
    for (int64_t j = 0; j < width; ++j)
      product.values[(matrix * rows + row) * width + j] +=
          value * b.values[(matrix * inner + column) * width + j];
  }
  return product;
}

std::vector<Dense> CsrTimesDense(const Operands& in) {
  return {Times(in.Csr(0, 1, 2), in.ints(3)[0], in.dense(4))};
}

std::vector<Dense> CooTimesDense(const Operands& in) {
  const bool is_adjoint = in.flag("adjoint_st");
  return {Times(InForm(in.Coo(0, 1), false, is_adjoint), in.ints(2)[is_adjoint ? 1 : 0],
                InForm(in.dense(3), false, in.flag("adjoint_dt")))};
}

std::vector<Dense> ScaledCooTimesDense(const Operands& in) {
  Dense sum = CooTimesDense(in)[0];
  const Dense addend = in.dense(4);
  const Number alpha = in.dense(5).values[0];
  const Number beta = in.dense(6).values[0];
  for (size_t i = 0; i < sum.values.size(); ++i)
    sum.values[i] = alpha * sum.values[i] + beta * addend.values[i];
  return {sum};
}

/// The entries and the dense shape of a batch of CSR matrices, in the form that attributes ask for.
std::pair<Entries, Ints> Factor(const Operands& in, size_t first, const std::string& name) {
  const bool is_transposed = in.flag("transpose_" + name);
  const bool is_adjoint = in.flag("adjoint_" + name);
  Ints shape = in.ints(first);
  if (is_transposed || is_adjoint) std::swap(shape.back(), shape[shape.size() - 2]);
  return {InForm(in.CsrBatch(first), is_transposed, is_adjoint), shape};
}

std::vector<Dense> CsrBatchTimesDense(const Operands& in) {
  const auto [a, shape] = Factor(in, 0, "x1");
  const Dense b = InForm(in.dense(5), in.flag("transpose_x2"), in.flag("adjoint_x2"));
  Dense product = InForm(Times(a, shape[shape.size() - 2], b), in.flag("transpose_output"), false);
  if (in.flag("conjugate_output")) {
    for (Number& x : product.values) x = std::conj(x);
  }
  return {product};
}

/// Sorted, with duplicates summed.
Entries Merged(const Entries& entries) {
  Entries merged;
  for (const Entry& e : Sorted(entries)) {
    const bool repeats = !merged.empty() && merged.back().matrix == e.matrix &&
                         merged.back().row == e.row && merged.back().column == e.column;
    if (!repeats) merged.push_back({e.matrix, e.row, e.column, 0});
    merged.back().value += e.value;
  }
  return merged;
}

std::vector<Dense> CsrBatchTimesCsrBatch(const Operands& in) {
  constexpr int64_t kMostTerms = 500'000;
  const auto [a, a_shape] = Factor(in, 0, "a");
  const auto [b, b_shape] = Factor(in, 5, "b");
  if (a_shape.size() != b_shape.size() || (a_shape.size() == 3 && a_shape[0] != b_shape[0]))
    return {};
  const Entries right = Merged(b);
  Entries terms;
  for (const Entry& x : Merged(a)) {
    const auto row_of = [](const Entry& y) { return std::pair(y.matrix, y.row); };
    for (const Entry& y :
         std::ranges::equal_range(right, std::pair(x.matrix, x.column), {}, row_of))
      terms.push_back({x.matrix, x.row, y.column, x.value * y.value});
    if (std::ssize(terms) > kMostTerms) return {};
  }
  Ints shape = a_shape;
  shape.back() = b_shape.back();
  return AsCsrBatch(shape, Merged(terms));
}

std::vector<Dense> CsrBatchPlusCsrBatch(const Operands& in) {
  Entries terms;
  for (const size_t operand : {0, 1}) {
    const Number scale = in.dense(10 + operand).values[0];
    for (const Entry& e : in.CsrBatch(5 * operand))
      terms.push_back({e.matrix, e.row, e.column, scale * e.value});
  }
  return AsCsrBatch(in.ints(0), Merged(terms));
}

std::vector<Dense> DenseTimesDense(const Operands& in) {
  const Dense a = InForm(in.dense(0), in.flag("transpose_a"), false);
  const Dense b = InForm(in.dense(1), in.flag("transpose_b"), false);
  const auto batch_of = [](const Dense& x) {
    return Shape(std::span(x.shape.begin(), x.shape.end() - 2));
  };
  Shape shape = BroadcastShape(batch_of(a), batch_of(b));
  const Ints in_a = BroadcastOffsets(batch_of(a), shape);
  const Ints in_b = BroadcastOffsets(batch_of(b), shape);
  const int64_t rows = a.shape[-2];
  const int64_t inner = a.shape[-1];
  const int64_t width = b.shape[-1];
  shape.push_back(rows);
  shape.push_back(width);
  Dense product = Dense::Filled(shape);
  for (int64_t i = 0; i < std::ssize(in_a) * rows; ++i) {
    for (int64_t k = 0; k < inner; ++k) {
      const Number x = a.values[(in_a[i / rows] * rows + i % rows) * inner + k];
      const int64_t first = (in_b[i / rows] * inner + k) * width;
      for (int64_t j = 0; j < width; ++j) product.values[i * width + j] += x * b.values[first + j];
    }
  }
  return {product};
}

std::vector<Dense> Sampled(const Entries& positions, const Dense& a, const Dense& b) {
  if (a.shape.rank() != 2) return {};
  Dense dots = Dense::Filled({std::ssize(positions)});
  const int64_t width = a.Width();
  for (size_t k = 0; k < positions.size(); ++k) {
    for (int64_t j = 0; j < width; ++j)
      dots.values[k] +=
          a.values[positions[k].row * width + j] * b.values[positions[k].column * width + j];
  }
  return {dots};
}

}  // namespace

References ProductReferences() {
  return {
      {"CSRMM", CsrTimesDense},
      {"CSRMV", CsrTimesDense},
      {"MatMul", DenseTimesDense},
      {"SDDMM",
       [](const Operands& in) { return Sampled(in.Csr(0, 1, {}), in.dense(2), in.dense(3)); }},
      {"SparseAddmm", ScaledCooTimesDense},
      {"SparseMatrixAdd", CsrBatchPlusCsrBatch},
      {"SparseMatrixMatMul", CsrBatchTimesDense},
      {"SparseMatrixSparseMatMul", CsrBatchTimesCsrBatch},
      {"SparseSDDMM",
       [](const Operands& in) { return Sampled(in.Coo(0, {}), in.dense(1), in.dense(2)); }},
      {"SparseTensorDenseMatmul", CooTimesDense},
  };
}

}  // namespace sporadic::kit
