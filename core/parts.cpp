#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <array>
#include <utility>

namespace sporadic {
namespace {

Tensor IndexVector(DType dtype, const Shape& elements) {
  return Dispatch<dtypes::kIndex>(dtype, [&]<class Index>() {
    std::vector<Index> narrowed;
    for (const int64_t element : elements) {
      if (!std::in_range<Index>(element)) {
        Fail("{} does not fit the index dtype {}; use int64", element, dtype);
      }
      narrowed.push_back(static_cast<Index>(element));
    }
    return Tensor::Of(narrowed);
  });
}

std::vector<Abstract> CsrParts(const TensorSpec& spec) {
  const DType index = spec.index_dtype;
  const Shape& shape = spec.shape;
  if (!dtypes::kIndex.contains(index))
    Fail("index_dtype is {}; expected {}", index, dtypes::kIndex);
  if (shape.has_rank() && shape.rank() < 2) Fail("the shape {} is too short for csr", shape);
  // Above rank 2 the further dims may be a batch or dense blocks: the operator decides.
  const bool is_matrix = shape.rank() == 2;
  const bool has_rows = is_matrix && shape[0] != kUnknown && shape[0] < INT64_MAX;
  return {{.dtype = index, .shape = {has_rows ? shape[0] + 1 : kUnknown}},
          {.dtype = index, .shape = {kUnknown}},
          {.dtype = spec.dtype, .shape = is_matrix ? Shape{kUnknown} : Shape::Unknown()},
          DenseShapePart(index, shape),
          {.dtype = index, .shape = {is_matrix ? 2 : kUnknown}}};
}

size_t DenseShapeIndex(Layout layout) { return layout == Layout::kCoo ? 2 : 3; }

Shape HeldShape(const Tensor& dense_shape) {
  if (!dense_shape.is_on_host() || !dtypes::kIndex.contains(dense_shape.dtype()) ||
      dense_shape.rank() != 1) {
    Fail("dense_shape must be a vector of {}", dtypes::kIndex);
  }
  Shape shape;
  for (int64_t axis = 0; axis < dense_shape.size(); ++axis) {
    const int64_t dim = dense_shape.integer(axis);
    if (dim < 0) Fail("dense_shape[{}] = {} is negative", axis, dim);
    shape.push_back(dim);
  }
  return shape;
}

void CheckPart(const Tensor& part, const Abstract& expected, const Memory& memory) {
  if (!part.defined()) Fail("the tensor is undefined");
  if (!part.is_in(memory))
    Fail("the tensor is not on the {}", &memory == &HostMemory() ? "host" : "device");
  // A device's wide loads would fault, and that cannot be undone.
  if (!part.is_on_host() && reinterpret_cast<uintptr_t>(part.data()) % Memory::kAlignment != 0) {
    Fail("its address on the device is not a multiple of {}", Memory::kAlignment);
  }
  if (part.dtype() != expected.dtype || !expected.shape.Admits(part.shape())) {
    Fail("got {}{}; expected {}", part.dtype(), part.shape(), expected);
  }
}

}  // namespace

const std::vector<std::string>& PartNames(Layout layout) {
  static const std::array<std::vector<std::string>, 3> names{{
      {""},
      {"indices", "values", "dense_shape"},
      {"indptr", "indices", "values", "dense_shape", "batch_pointers"},
  }};
  return names.at(static_cast<size_t>(layout));
}

Abstract DenseShapePart(DType dtype, const Shape& shape) {
  return {.dtype = dtype,
          .shape = {shape.rank()},
          .value = shape.is_known() ? IndexVector(dtype, shape) : Tensor(),
          .held_shape = shape};
}

std::vector<Abstract> AbstractParts(const TensorSpec& spec) {
  for (const int64_t dim : spec.shape) {
    if (dim < kUnknown) Fail("the shape {} has a negative dim; -1 stands for any size", spec.shape);
  }
  if (spec.layout == Layout::kCsr) return CsrParts(spec);
  if (spec.layout == Layout::kDense) return {{.dtype = spec.dtype, .shape = spec.shape}};
  return {{.dtype = DType::kInt64, .shape = {kUnknown, spec.shape.rank()}},
          {.dtype = spec.dtype, .shape = {kUnknown}},
          DenseShapePart(DType::kInt64, spec.shape)};
}

TensorSpec SpecOf(const AnyTensor& tensor) {
  if (const auto* coo = std::get_if<CooTensor>(&tensor)) {
    return {Layout::kCoo, coo->values.dtype(), HeldShape(coo->dense_shape)};
  }
  if (const auto* csr = std::get_if<CsrTensor>(&tensor)) {
    return {Layout::kCsr, csr->values.dtype(), HeldShape(csr->dense_shape), csr->indptr.dtype()};
  }
  const auto& dense = std::get<Tensor>(tensor);
  return {Layout::kDense, dense.dtype(), dense.shape()};
}

bool StaysOnHost(Layout layout, size_t part) { return part >= DenseShapeIndex(layout); }

std::vector<Tensor> CheckedParts(const AnyTensor& tensor, Layout layout,
                                 const std::vector<Abstract>& expected, const Memory& memory) {
  if (LayoutOf(tensor) != layout) Fail("got a {} tensor; expected {}", LayoutOf(tensor), layout);
  std::vector<Tensor> parts = PartsOf(tensor);
  if (layout == Layout::kDense) {
    CheckPart(parts[0], expected[0], memory);
    return parts;
  }
  const size_t dense_shape = DenseShapeIndex(layout);
  const Shape shape = HeldShape(parts[dense_shape]);
  if (!expected[dense_shape].held_shape.Admits(shape)) {
    Fail("got the dense shape {}; expected {}", shape, expected[dense_shape].held_shape);
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    if (i == parts.size()) parts.push_back(IndexVector(expected[i].dtype, {0, parts[1].size()}));
    Within(PartNames(layout)[i], [&] {
      CheckPart(parts[i], expected[i], StaysOnHost(layout, i) ? HostMemory() : memory);
    });
  }
  return parts;
}

void CheckPartsAgree(const AnyTensor& tensor) {
  if (LayoutOf(tensor) == Layout::kDense) return;
  const TensorSpec spec = SpecOf(tensor);
  const std::vector<Abstract> declared = AbstractParts(spec);
  const std::vector<Tensor> parts = PartsOf(tensor);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!declared[i].shape.Admits(parts[i].shape())) {
      Fail("{} has shape {}; expected {}", PartNames(spec.layout)[i], parts[i].shape(),
           declared[i].shape);
    }
  }
  const size_t indices = spec.layout == Layout::kCoo ? 0 : 1;
  const Tensor& values = parts[indices + 1];
  if (values.rank() == 0 || values.dim(0) != parts[indices].dim(0)) {
    Fail("values has shape {}, but indices has {} entries", values.shape(), parts[indices].dim(0));
  }
}

std::string ToString(const TensorSpec& spec) {
  const std::string type = fmt::format("{}{}", spec.dtype, spec.shape);
  return spec.layout == Layout::kDense ? type : fmt::format("{} {}", spec.layout, type);
}

}  // namespace sporadic
