#pragma once

#include <functional>
#include <map>
#include <string>

#include "call.h"
#include "numbers.h"

// What references compute on. They take valid calls, and so check nothing.

namespace sporadic::kit {

struct Dense {
  static Dense Filled(const Shape& shape, Number value = 0) {
    return {shape, Numbers(shape.size(), value)};
  }
  /// The elements of each slice along the first `dims` dims.
  int64_t Width(int64_t dims = 1) const;
  /// With another first dim, in the place of the first `dims`.
  Shape ShapeWithRows(int64_t rows, int64_t dims = 1) const;

  Shape shape;
  Numbers values;
};

/// A stored element of a sparse matrix, or of one in a batch.
struct Entry {
  int64_t matrix = 0;
  int64_t row = 0;
  int64_t column = 0;
  Number value = 0;
};
using Entries = std::vector<Entry>;

/// The inputs of a call, by their place in the declaration, and its attributes with their defaults.
class Operands {
 public:
  Operands(const Call& call, const Attrs& attrs) : call_(&call), attrs_(&attrs) {}

  bool has(size_t input) const { return !call_->inputs[input].empty() && tensor(input).size() > 0; }
  const Tensor& tensor(size_t input) const { return call_->inputs[input][0]; }
  Dense dense(size_t input) const { return {tensor(input).shape(), NumbersOf(tensor(input))}; }
  Ints ints(size_t input) const { return IntsOf(tensor(input)); }
  /// The row of each entry, from row pointers.
  Ints rows(size_t pointers) const;

  /// These take the parts in this order, and without `values` give ones.
  Entries Coo(size_t indices, std::optional<size_t> values) const;
  Entries Csr(size_t indptr, size_t indices, std::optional<size_t> values) const;
  /// From the five inputs that start with a dense shape.
  Entries CsrBatch(size_t first) const;

  bool has_attr(const std::string& name) const { return attrs_->contains(name); }
  template <class T>
  const T& attr(const std::string& name) const {
    return std::get<T>(attrs_->at(name));
  }
  bool flag(const std::string& name) const { return has_attr(name) && attr<bool>(name); }

 private:
  const Call* call_;
  const Attrs* attrs_;
};

/// Gives every output, or none if it does not cover the call.
using Reference = std::function<std::vector<Dense>(const Operands&)>;
using References = std::map<std::string, Reference, std::less<>>;

References ElementwiseReferences();
References MoveReferences();
References ProductReferences();
References ReductionReferences();

/// For each position of `shape` in row-major order, the sum of its coordinates times `strides`.
Ints OffsetsOf(const Shape& shape, const Shape& strides);
/// For each position of `shape`, the offset of its element in a tensor that is broadcast to it.
Ints BroadcastOffsets(const Shape& from, const Shape& shape);
Shape BroadcastShape(const Shape& a, const Shape& b);

Dense AsDense(const Ints& ints);
/// The five outputs of a batch of CSR matrices, from entries that are in order of their rows.
std::vector<Dense> AsCsrBatch(const Ints& dense_shape, const Entries& entries);
/// Transposed if either flag is set, and conjugated too if `is_adjoint`.
Entries InForm(Entries entries, bool is_transposed, bool is_adjoint);
/// Stably, by matrix, row and column.
Entries Sorted(Entries entries);

}  // namespace sporadic::kit
