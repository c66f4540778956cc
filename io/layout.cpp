#include "layout.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>

#include "number.h"

namespace sporadic {
namespace {

/// Gives each part the dtype that `spec` declares for it.
AnyTensor ConvertParts(const AnyTensor& tensor, const TensorSpec& spec) {
  if (const auto* dense = std::get_if<Tensor>(&tensor)) return ConvertDType(*dense, spec.dtype);
  const std::vector<Abstract> declared =
      AbstractParts({spec.layout, spec.dtype, Shape::Unknown(), spec.index_dtype});
  std::vector<Tensor> parts = PartsOf(tensor);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = Within(PartNames(spec.layout)[i],
                      [&] { return ConvertDType(parts[i], declared[i].dtype); });
  }
  return FromParts(spec.layout, std::move(parts));
}

CsrTensor ToCanonicalCsr(const AnyTensor& tensor, const Shape& shape) {
  if (const auto* given = std::get_if<CsrTensor>(&tensor); given != nullptr && CheckCsr(*given)) {
    CsrTensor csr = *given;
    if (!csr.batch_pointers.defined()) {
      csr.batch_pointers = Tensor::Of<int64_t>({0, csr.indices.size()});
    }
    return csr;
  }
  if (shape.rank() != 2 && shape.rank() != 3) {
    Fail("the shape {} is not that of a csr matrix, or of a batch of them", shape);
  }
  return CooToCsr(Canonical(ToCoo(tensor)));
}

bool FitsInt32(const Shape& shape) {
  return std::ranges::all_of(shape, [](int64_t dim) { return dim <= INT32_MAX; });
}

/// The shape of a vector as a column, or of a column as a vector, if that is what is `wanted`.
std::optional<Shape> TurnedShape(const Shape& own, const Shape& wanted) {
  if (own.rank() == 1 && wanted.rank() == 2 && wanted[1] == 1) return Shape{own[0], 1};
  if (own.rank() == 2 && own[1] == 1) return Shape{own[0]};
  return std::nullopt;
}

AnyTensor Turned(const AnyTensor& tensor, const Shape& shape) {
  if (const auto* dense = std::get_if<Tensor>(&tensor)) return dense->Reshape(shape);
  const CooTensor coo = ToCoo(tensor);
  Tensor indices = Tensor::Zeros(DType::kInt64, {coo.values.size(), shape.rank()});
  const std::span positions = indices.mutable_values<int64_t>();
  for (int64_t k = 0; k < coo.values.size(); ++k) {
    positions[k * shape.rank()] = coo.indices.integer(k * coo.indices.dim(1));
  }
  return CooTensor{indices, coo.values, Tensor::Of<int64_t>({shape.begin(), shape.end()})};
}

}  // namespace

void ExpectOnHost(const AnyTensor& tensor) {
  const std::vector<Tensor> parts = PartsOf(tensor);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].is_on_host()) continue;
    const std::string& name = PartNames(LayoutOf(tensor))[i];
    Fail("{} is {}", name.empty() ? "the tensor" : name,
         parts[i].defined() ? "not on the host" : "undefined");
  }
}

AnyTensor Convert(const AnyTensor& tensor, const PartialSpec& wanted) {
  ExpectOnHost(tensor);
  const TensorSpec own = SpecOf(tensor);
  if (!wanted.shape.Admits(own.shape)) {
    const std::optional<Shape> turned = TurnedShape(own.shape, wanted.shape);
    if (turned && wanted.shape.Admits(*turned)) return Convert(Turned(tensor, *turned), wanted);
    Fail("got the shape {}; expected {}", own.shape, wanted.shape);
  }
  TensorSpec spec{wanted.layout.value_or(own.layout), wanted.dtype.value_or(own.dtype)};
  if (spec.layout == Layout::kCsr) {
    if (wanted.index_dtype == DType::kInt32 && !FitsInt32(own.shape)) {
      Fail("the shape {} does not fit int32 indices; set index_dtype to int64", own.shape);
    }
    const CsrTensor csr = ToCanonicalCsr(tensor, own.shape);
    const bool is_narrow = FitsInt32(own.shape) && FitsInt32(csr.indices.shape());
    spec.index_dtype = wanted.index_dtype.value_or(is_narrow ? DType::kInt32 : DType::kInt64);
    return ConvertParts(csr, spec);
  }
  if (spec.layout == Layout::kDense && own.layout == Layout::kDense) {
    return ConvertParts(tensor, spec);
  }
  const AnyTensor coo = ConvertParts(Canonical(ToCoo(tensor)), {Layout::kCoo, spec.dtype});
  return spec.layout == Layout::kCoo ? coo : ToDense(coo);
}

AnyTensor ConvertKeepingOrder(const AnyTensor& tensor, const TensorSpec& spec) {
  return LayoutOf(tensor) == spec.layout ? ConvertParts(tensor, spec)
                                         : Convert(tensor, PartialSpec::From(spec));
}

}  // namespace sporadic
