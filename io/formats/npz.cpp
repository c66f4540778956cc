#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>

#include "formats/arrays.h"
#include "formats/formats.h"
#include "formats/npy_archive.h"
#include "number.h"

// One array of those that numpy.savez writes, or a matrix that scipy.sparse.save_npz writes.

namespace sporadic {
namespace {

bool Has(const TensorMap& members, std::string_view name) {
  return std::ranges::count(members, name, &TensorMap::Entry::first) > 0;
}

const Tensor& Get(const TensorMap& members, std::string_view name) {
  if (!Has(members, name)) Fail("it has no member {}.npy, as SciPy's sparse files do", name);
  return members[name];
}

Tensor GetIndices(const TensorMap& members, std::string_view name) {
  const Tensor& indices = Get(members, name);
  if (dtypes::kIndex.contains(indices.dtype())) return indices;
  return Within(name, [&] { return ConvertDType(indices, DType::kInt64); });
}

/// SciPy keeps one array of coordinates for each axis, and we one position for each entry.
Tensor Transposed(const Tensor& matrix) {
  if (matrix.rank() != 2) Fail("the coordinates have shape {}; expected rank 2", matrix.shape());
  Tensor result = Tensor::Uninitialized(DType::kInt64, {matrix.dim(1), matrix.dim(0)});
  const std::span elements = result.mutable_values<int64_t>();
  for (int64_t i = 0; i < matrix.size(); ++i) {
    elements[i % matrix.dim(1) * matrix.dim(0) + i / matrix.dim(1)] = matrix.integer(i);
  }
  return result;
}

Tensor PositionsOf(const Tensor& rows, const Tensor& columns) {
  if (rows.rank() != 1 || rows.shape() != columns.shape()) {
    Fail("row {} and col {} must be vectors of one length", rows.shape(), columns.shape());
  }
  Tensor positions = Tensor::Uninitialized(DType::kInt64, {rows.size(), 2});
  const std::span elements = positions.mutable_values<int64_t>();
  for (int64_t k = 0; k < rows.size(); ++k) {
    elements[2 * k] = rows.integer(k);
    elements[2 * k + 1] = columns.integer(k);
  }
  return positions;
}

Tensor Coordinates(const CooTensor& coo, int64_t axis) {
  std::vector<int64_t> coordinates(coo.values.size());
  for (int64_t k = 0; k < coo.values.size(); ++k) {
    coordinates[k] = coo.indices.integer(k * coo.indices.dim(1) + axis);
  }
  return Tensor::Of(coordinates);
}

AnyTensor SparseOfSciPy(const TensorMap& members) {
  const Tensor& format_member = Get(members, "format");
  const std::string_view format = Within("format", [&] { return format_member.string(0); });
  if (format != "coo" && format != "csr" && format != "csc") {
    Fail("the sparse format {} is not supported; convert it with .tocsr()", Excerpt(format));
  }
  const Tensor& values = Get(members, "data");
  const Tensor shape = GetIndices(members, "shape");
  if (format == "coo") {
    return CooTensor{Has(members, "coords")
                         ? Transposed(GetIndices(members, "coords"))
                         : PositionsOf(GetIndices(members, "row"), GetIndices(members, "col")),
                     values, shape};
  }

  CsrTensor csr{GetIndices(members, "indptr"), GetIndices(members, "indices"), values, shape};
  if (format == "csr" && shape.size() == 2) return csr;
  if (format == "csr" && shape.size() == 1) {  // A sparse vector, kept as a single row.
    csr.dense_shape = Tensor::Of<int64_t>({1, shape.integer(0)});
    return CooTensor{Coordinates(ToCoo(csr), 1).Reshape({values.size(), 1}), values, shape};
  }
  if (shape.size() != 2) Fail("shape has {} elements; expected 2", shape.size());
  csr.dense_shape = Tensor::Of<int64_t>({shape.integer(1), shape.integer(0)});
  const CooTensor transposed = ToCoo(csr);
  return CooTensor{PositionsOf(Coordinates(transposed, 1), Coordinates(transposed, 0)), values,
                   shape};
}

AnyTensor ReadNpz(Source& source, const TensorName& name, const PartialSpec& /*wanted*/) {
  const NpyArchive archive(source);
  const std::vector<std::string> arrays = archive.Names();
  const auto has = [&](std::string_view array) { return std::ranges::count(arrays, array) > 0; };
  if (!name.array && has("format") && has("shape")) return SparseOfSciPy(archive.ReadAll());
  return archive.Read(arrays[ChooseArray(arrays, name.array)]);
}

void WriteNpz(const Sink& sink, const AnyTensor& tensor) {
  const TensorSpec spec = SpecOf(tensor);
  if (spec.shape.rank() == 0) Fail("a sparse file cannot hold a scalar; use .npy");
  TensorMap members{{"shape", Tensor::Of<int64_t>({spec.shape.begin(), spec.shape.end()})},
                    {"_is_array", Tensor::Scalar(true)}};
  const auto add = [&](const std::string& format, const Tensor& values) {
    members.Add("format", Tensor::Scalar(format));
    // SciPy has no sparse 16-bit floats.
    members.Add("data", dtypes::kHalf.contains(spec.dtype) ? ConvertDType(values, DType::kFloat32)
                                                           : values);
  };
  if (spec.shape.rank() == 2 && spec.layout == Layout::kCsr) {
    const auto& csr = std::get<CsrTensor>(tensor);
    CheckCsr(csr);
    add("csr", csr.values);
    members.Add("indptr", csr.indptr);
    members.Add("indices", csr.indices);
  } else if (const CooTensor coo = ToCoo(tensor); spec.shape.rank() == 2) {
    add("coo", coo.values);
    members.Add("row", Coordinates(coo, 0));
    members.Add("col", Coordinates(coo, 1));
  } else {
    add("coo", coo.values);
    members.Add("coords", Transposed(coo.indices));
  }
  WriteNpyArchive(sink, members);
}

}  // namespace

constinit const TensorFormat kNpzFormat{
    .extension = ".npz", .is_text = false, .read = ReadNpz, .write = WriteNpz};

}  // namespace sporadic
