#pragma once

#include <sporadic/ir.h>
#include <sporadic/sparse.h>

#include <string>
#include <variant>
#include <vector>

// Any layout as a flat list of parts, so that most code need not tell the layouts apart.

namespace sporadic {

template <class Part>
Layout LayoutOf(const AnyLayout<Part>& whole) {
  return static_cast<Layout>(whole.index());
}

/// In the order of `PartsOf`. A dense tensor is its own single part, with an empty name.
SPORADIC_API const std::vector<std::string>& PartNames(Layout layout);

/// Absent batch pointers are left out.
template <class Part>
std::vector<Part> PartsOf(const AnyLayout<Part>& whole) {
  if (const auto* coo = std::get_if<Coo<Part>>(&whole)) {
    return {coo->indices, coo->values, coo->dense_shape};
  }
  if (const auto* csr = std::get_if<Csr<Part>>(&whole)) {
    std::vector<Part> parts{csr->indptr, csr->indices, csr->values, csr->dense_shape,
                            csr->batch_pointers};
    if (!parts.back().defined()) parts.pop_back();
    return parts;
  }
  return {std::get<Part>(whole)};
}

template <class Part>
AnyLayout<Part> FromParts(Layout layout, std::vector<Part> parts) {
  parts.resize(PartNames(layout).size());
  if (layout == Layout::kCoo) return Coo<Part>{parts[0], parts[1], parts[2]};
  if (layout == Layout::kCsr) return Csr<Part>{parts[0], parts[1], parts[2], parts[3], parts[4]};
  return std::move(parts[0]);
}

/// The number of parts tells the layout.
template <class Part>
AnyLayout<Part> FromParts(std::vector<Part> parts) {
  const Layout sparse =
      parts.size() == PartNames(Layout::kCoo).size() ? Layout::kCoo : Layout::kCsr;
  const Layout layout = parts.size() == 1 ? Layout::kDense : sparse;
  return FromParts(layout, std::move(parts));
}

/// Those of an input, a constant or a variable.
inline std::vector<Value> PartsOfNode(const AnfNode& node) {
  std::vector<Value> parts(node.outputs.size());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = node.output(i);
  return parts;
}

/// The same layout, with `function` applied to each part.
template <class Part, class Function>
auto MapParts(const AnyLayout<Part>& whole, const Function& function) {
  using Result = std::decay_t<std::invoke_result_t<Function, const Part&>>;
  if (const auto* dense = std::get_if<Part>(&whole)) return AnyLayout<Result>(function(*dense));
  std::vector<Result> parts;
  for (const Part& part : PartsOf(whole)) parts.push_back(function(part));
  return FromParts(LayoutOf(whole), std::move(parts));
}

/// A vector that holds `shape`, with its value if all dims are known.
Abstract DenseShapePart(DType dtype, const Shape& shape);
/// What `spec` says of each part. Refuses a spec that no tensor could fit.
std::vector<Abstract> AbstractParts(const TensorSpec& spec);
/// The spec that only tensors of this layout, dtype and dense shape fit.
TensorSpec SpecOf(const AnyTensor& tensor);
/// Whether a part is a few numbers that describe the others, so that it is never a device's.
bool StaysOnHost(Layout layout, size_t part);
/// All parts of `tensor`, batch pointers included, after checking that they are in `memory` and
/// have the layout, dtypes and shapes of `expected`. Their indices are left to the operators.
std::vector<Tensor> CheckedParts(const AnyTensor& tensor, Layout layout,
                                 const std::vector<Abstract>& expected,
                                 const Memory& memory = HostMemory());

/// Refuses parts whose ranks and lengths do not go together. Their indices are not read.
void CheckPartsAgree(const AnyTensor& tensor);

/// Such as "float32[?, 64]" or "csr float32[?, ?]".
std::string ToString(const TensorSpec& spec);

}  // namespace sporadic
