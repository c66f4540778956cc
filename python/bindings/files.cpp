#include <sporadic/io.h>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "gil.h"
#include "module.h"
#include "tensors.h"

namespace sporadic::python {
namespace {

using OptionalName = std::optional<std::string>;

nb::object ReadTensorFile(const std::filesystem::path& path, const OptionalName& layout,
                          const OptionalName& dtype,
                          const std::optional<std::vector<int64_t>>& dims,
                          const OptionalName& index_dtype, int64_t memory) {
  PartialSpec spec;
  if (layout) spec.layout = ParseLayout(*layout);
  if (dtype) spec.dtype = ParseDType(*dtype);
  if (dims) spec.shape = Shape(*dims);
  if (index_dtype) spec.index_dtype = ParseDType(*index_dtype);
  return ToPython(RunWithoutGil([&] { return ReadTensorAs(path, spec, {.memory = memory}); }));
}

void WriteTensorFile(const std::filesystem::path& path, nb::handle given) {
  const AnyTensor tensor = OrTypeError(BorrowTensor(given, "the tensor for", path.string()));
  RunWithoutGil([&] { WriteTensor(path, tensor); });
}

}  // namespace

void DefineFiles(nb::module_& module) {
  module.def("read_tensor", ReadTensorFile, nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg().none(), nb::arg());
  module.def("write_tensor", WriteTensorFile);
}

}  // namespace sporadic::python
