#include "tensors.h"

#include <fmt/format.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <string>

#include "arrays.h"
#include "device_arrays.h"

namespace sporadic::python {
namespace {

/// They are never released.
PyTypeObject* coo_class = nullptr;
PyTypeObject* csr_class = nullptr;

std::optional<Tensor> BorrowDense(nb::handle array) {
  if (std::optional<Tensor> on_host = BorrowArray(array)) return on_host;
  if (nb::isinstance<DeviceArray>(array)) return nb::cast<const DeviceArray&>(array).tensor;
  if (nb::isinstance<Strings>(array)) return nb::cast<const Strings&>(array).tensor;
  return std::nullopt;
}

/// The fields of a named tuple. The fifth, `batch_pointers`, may be None.
template <size_t kCount>
std::optional<std::array<Tensor, kCount>> BorrowParts(nb::handle tuple) {
  if (PyTuple_GET_SIZE(tuple.ptr()) != kCount) return std::nullopt;
  std::array<Tensor, kCount> parts;
  for (size_t i = 0; i < kCount; ++i) {
    const nb::handle field = PyTuple_GET_ITEM(tuple.ptr(), i);
    if (i == 4 && field.is_none()) continue;
    std::optional<Tensor> part = BorrowDense(field);
    if (!part) return std::nullopt;
    parts[i] = *std::move(part);
  }
  return parts;
}

std::optional<AnyTensor> BorrowAnyLayout(nb::handle tensor) {
  if (Py_IS_TYPE(tensor.ptr(), coo_class)) {
    auto parts = BorrowParts<3>(tensor);
    if (!parts) return std::nullopt;
    auto& [indices, values, dense_shape] = *parts;
    return CooTensor{std::move(indices), std::move(values), std::move(dense_shape)};
  }
  if (Py_IS_TYPE(tensor.ptr(), csr_class)) {
    auto parts = BorrowParts<5>(tensor);
    if (!parts) return std::nullopt;
    auto& [indptr, indices, values, dense_shape, batch_pointers] = *parts;
    return CsrTensor{std::move(indptr), std::move(indices), std::move(values),
                     std::move(dense_shape), std::move(batch_pointers)};
  }
  return BorrowDense(tensor);
}

/// As `tuple.__new__`, which is much faster than the class's own constructor.
nb::object NewNamedTuple(PyTypeObject* type, const nb::tuple& fields) {
  PyObject* tuple = PyTuple_Type.tp_new(type, nb::make_tuple(fields).ptr(), nullptr);
  if (tuple == nullptr) throw nb::python_error();
  return nb::steal(tuple);
}

}  // namespace

void ImportSparseClasses() {
  const nb::module_ sparse = nb::module_::import_("sporadic._sparse");
  coo_class = reinterpret_cast<PyTypeObject*>(nb::getattr(sparse, "Coo").release().ptr());
  csr_class = reinterpret_cast<PyTypeObject*>(nb::getattr(sparse, "Csr").release().ptr());
}

std::optional<AnyTensor> BorrowTensor(nb::handle tensor, std::string_view role,
                                      std::string_view name) {
  try {
    return BorrowAnyLayout(tensor);
  } catch (const Error& error) {
    throw Error(fmt::format("{} {:?}: {}", role, name, error.what()), error.kind());
  }
}

std::optional<BorrowedTensors> BorrowTensors(nb::handle named, std::string_view role) {
  if (!PyDict_CheckExact(named.ptr())) return std::nullopt;
  BorrowedTensors borrowed;
  borrowed.owners.reserve(PyDict_GET_SIZE(named.ptr()));
  for (const auto [key, value] : nb::borrow<nb::dict>(named)) {
    std::string_view name;
    if (!nb::try_cast(key, name, false)) return std::nullopt;
    std::optional<AnyTensor> tensor = BorrowTensor(value, role, name);
    if (!tensor) return std::nullopt;
    borrowed.tensors.Add(std::string(name), *std::move(tensor));
    borrowed.owners.push_back(nb::borrow(value));
  }
  return borrowed;
}

nb::object ToPython(const AnyTensor& tensor, std::string_view device) {
  const auto dense = [&](const Tensor& part) {
    if (!part.defined()) return nb::object(nb::none());
    if (!part.is_on_host()) return ToDeviceArray(part, device);
    // A read-only flag would not guard the session's weights, as PyTorch ignores it.
    return part.is_shared() ? ToArray(part.Clone()) : ToArray(part);
  };
  if (const auto* coo = std::get_if<CooTensor>(&tensor)) {
    return NewNamedTuple(coo_class, nb::make_tuple(dense(coo->indices), dense(coo->values),
                                                   dense(coo->dense_shape)));
  }
  if (const auto* csr = std::get_if<CsrTensor>(&tensor)) {
    return NewNamedTuple(csr_class,
                         nb::make_tuple(dense(csr->indptr), dense(csr->indices), dense(csr->values),
                                        dense(csr->dense_shape), dense(csr->batch_pointers)));
  }
  return dense(std::get<Tensor>(tensor));
}

nb::dict ToDict(const TensorMap& tensors, std::string_view device) {
  nb::dict named;
  for (const auto& [name, tensor] : tensors) {
    try {
      named[nb::str(name.data(), name.size())] = ToPython(tensor, device);
    } catch (const Error& error) {
      throw Error(fmt::format("{:?}: {}", name, error.what()), error.kind());
    }
  }
  return named;
}

}  // namespace sporadic::python
