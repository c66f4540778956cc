#include "references/plain.h"

#include <sporadic/internal/kernel_support.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "references/references.h"
#include "trial.h"

namespace sporadic::kit {
namespace {

/// Each operator has its own rule for NaN, which the recorded cases pin, and `Number` holds no
/// large integer exactly.
bool IsPlain(const InputDef& def, const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return false;
  if (TakesIndices(def)) return true;
  const double limit = dtypes::kInteger.contains(tensor.dtype()) ? 0x1p16 : HUGE_VAL;
  return std::ranges::all_of(NumbersOf(tensor),
                             [&](Number x) { return std::abs(x.real()) < limit; });
}

}  // namespace

std::optional<Tensors> RunReference(const Call& call) {
  static const References kReferences = [] {
    References all = ElementwiseReferences();
    for (References family : {MoveReferences(), ProductReferences(), ReductionReferences()})
      all.merge(family);
    return all;
  }();
  const auto reference = kReferences.find(call.primitive->name);
  if (reference == kReferences.end()) return std::nullopt;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    for (const Tensor& tensor : call.inputs[i]) {
      if (!IsPlain(call.primitive->inputs[i], tensor)) return std::nullopt;
    }
  }
  const Trial trial(call, Feeding::kUnknownDims);
  Tensors results;
  for (const Dense& result : reference->second(Operands(call, trial.node().attrs))) {
    const DType dtype = trial.node().outputs[results.size()][0].dtype;
    results.push_back(TensorOf(result.values, Widest(dtype), result.shape));
  }
  return results.empty() ? std::nullopt : std::optional(results);
}

int64_t Dense::Width(int64_t dims) const { return ShapeWithRows(1, dims).size(); }

Shape Dense::ShapeWithRows(int64_t rows, int64_t dims) const {
  Shape result{rows};
  for (int64_t d = dims; d < shape.rank(); ++d) result.push_back(shape[d]);
  return result;
}

Ints Operands::rows(size_t pointers) const {
  const Ints starts = ints(pointers);
  Ints rows;
  for (int64_t row = 0; row + 1 < std::ssize(starts); ++row) rows.resize(starts[row + 1], row);
  return rows;
}

Entries Operands::Coo(size_t indices, std::optional<size_t> values) const {
  const Ints at = ints(indices);
  const Numbers numbers = values ? dense(*values).values : Numbers(at.size() / 2, 1);
  Entries entries;
  for (size_t k = 0; k < numbers.size(); ++k)
    entries.push_back({0, at[2 * k], at[2 * k + 1], numbers[k]});
  return entries;
}

Entries Operands::Csr(size_t indptr, size_t indices, std::optional<size_t> values) const {
  const Ints row = rows(indptr);
  const Ints column = ints(indices);
  const Numbers numbers = values ? dense(*values).values : Numbers(row.size(), 1);
  Entries entries;
  for (size_t k = 0; k < row.size(); ++k) entries.push_back({0, row[k], column[k], numbers[k]});
  return entries;
}

Entries Operands::CsrBatch(size_t first) const {
  const Ints shape = ints(first);
  const Ints pointers = ints(first + 2);
  const Ints columns = ints(first + 3);
  const Numbers numbers = dense(first + 4).values;
  const int64_t stride = shape[shape.size() - 2] + 1;
  Entries entries;
  for (int64_t p = 0; p < std::ssize(pointers); ++p) {
    if (p % stride == stride - 1) continue;
    for (int64_t k = pointers[p]; k < pointers[p + 1]; ++k)
      entries.push_back({p / stride, p % stride, columns[entries.size()], numbers[entries.size()]});
  }
  return entries;
}

Ints OffsetsOf(const Shape& shape, const Shape& strides) {
  Ints offsets{0};
  for (int64_t d = 0; d < shape.rank(); ++d) {
    const int64_t dim = shape[d];
    const int64_t stride = strides[d];
    Ints longer;
    longer.reserve(offsets.size() * dim);
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < dim; ++i) longer.push_back(offset + i * stride);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

Ints BroadcastOffsets(const Shape& from, const Shape& shape) {
  return OffsetsOf(shape, BroadcastStrides(from, shape.rank()));
}

Shape BroadcastShape(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return BroadcastShape(b, a);
  Shape shape = a;
  for (int64_t d = -b.rank(); d < 0; ++d) shape[d] = a[d] == 1 ? b[d] : a[d];
  return shape;
}

Dense AsDense(const Ints& ints) {
  Dense dense{{std::ssize(ints)}, {}};
  for (const int64_t x : ints) dense.values.emplace_back(static_cast<double>(x));
  return dense;
}

std::vector<Dense> AsCsrBatch(const Ints& dense_shape, const Entries& entries) {
  const int64_t batch = dense_shape.size() == 3 ? dense_shape[0] : 1;
  const int64_t stride = dense_shape[dense_shape.size() - 2] + 1;
  Ints batch_pointers(batch + 1);
  Ints pointers(batch * stride);
  Ints columns;
  Dense values{{std::ssize(entries)}, {}};
  for (const auto& [matrix, row, column, value] : entries) {
    ++batch_pointers[matrix + 1];
    ++pointers[matrix * stride + row + 1];
    columns.push_back(column);
    values.values.push_back(value);
  }
  std::partial_sum(batch_pointers.begin(), batch_pointers.end(), batch_pointers.begin());
  for (auto first = pointers.begin(); first != pointers.end(); first += stride)
    std::partial_sum(first, first + stride, first);
  return {AsDense(dense_shape), AsDense(batch_pointers), AsDense(pointers), AsDense(columns),
          values};
}

Entries InForm(Entries entries, bool is_transposed, bool is_adjoint) {
  for (Entry& entry : entries) {
    if (is_transposed || is_adjoint) std::swap(entry.row, entry.column);
    if (is_adjoint) entry.value = std::conj(entry.value);
  }
  return entries;
}

Entries Sorted(Entries entries) {
  std::ranges::stable_sort(entries, {},
                           [](const Entry& e) { return std::tuple(e.matrix, e.row, e.column); });
  return entries;
}

}  // namespace sporadic::kit
