#pragma once

#include <sporadic/tensor.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// A sparse value is a named group of dense parts: tensors when it holds data, values in a graph.

namespace sporadic {

template <class Part>
struct Coo {
  Part indices;      ///< int64 [entries, rank]
  Part values;       ///< [entries]
  Part dense_shape;  ///< int64 [rank]
};

template <class Part>
struct Csr {
  Part indptr;               ///< [rows + 1]; in a batch, that for each matrix, restarting at 0
  Part indices;              ///< [entries]: the columns
  Part values;               ///< [entries]
  Part dense_shape;          ///< (rows, columns), or (batch, rows, columns)
  Part batch_pointers = {};  ///< [batch + 1]; may be left out for a single matrix
};

enum class Layout : uint8_t { kDense, kCoo, kCsr };

/// The alternatives are in the order of `Layout`.
template <class Part>
using AnyLayout = std::variant<Part, Coo<Part>, Csr<Part>>;

using CooTensor = Coo<Tensor>;
using CsrTensor = Csr<Tensor>;
using AnyTensor = AnyLayout<Tensor>;

/// "dense", "coo" or "csr".
SPORADIC_API std::string ToString(Layout layout);
SPORADIC_API Layout ParseLayout(std::string_view name);

/// What a graph input accepts.
struct TensorSpec {
  Layout layout = Layout::kDense;
  DType dtype = DType::kFloat32;
  Shape shape = Shape::Unknown();     ///< The dense shape.
  DType index_dtype = DType::kInt32;  ///< Of a CSR matrix's parts, but for its values.
};

/// Named tensors, in order: the inputs or the outputs of a run.
class SPORADIC_API TensorMap {
 public:
  using Entry = std::pair<std::string, AnyTensor>;

  TensorMap() = default;
  TensorMap(std::initializer_list<Entry> entries) : entries_(entries) {}
  void Add(std::string name, AnyTensor tensor) {
    entries_.emplace_back(std::move(name), std::move(tensor));
  }

  /// These refuse an unknown name, and all but `at` a tensor of another layout.
  const AnyTensor& at(std::string_view name) const&;
  const Tensor& operator[](std::string_view name) const&;
  const CooTensor& coo(std::string_view name) const&;
  const CsrTensor& csr(std::string_view name) const&;
  /// From a temporary, such as the result of a run, they return copies, which share the buffers.
  AnyTensor at(std::string_view name) const&& { return at(name); }
  Tensor operator[](std::string_view name) const&& { return (*this)[name]; }
  CooTensor coo(std::string_view name) const&& { return coo(name); }
  CsrTensor csr(std::string_view name) const&& { return csr(name); }

  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace sporadic
