#include "arrays.h"

#include <sporadic/internal/string_writer.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <fmt/format.h>
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

namespace sporadic::python {
namespace {

/// NumPy's dtype for each of ours. They are never released.
std::array<PyArray_Descr*, dtypes::kAll.size()> numpy_dtypes;

/// By the code that DLPack gives them.
constexpr std::array kFamilies{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};

std::optional<DType> DTypeOfArray(PyArrayObject* array) {
  int number = PyArray_TYPE(array);
  if (number == NPY_LONGLONG) number = NPY_INT64;
  if (number == NPY_ULONGLONG) number = NPY_UINT64;
  const auto* found = std::ranges::find(numpy_dtypes, number, &PyArray_Descr::type_num);
  if (found == numpy_dtypes.end()) return std::nullopt;
  return static_cast<DType>(found - numpy_dtypes.begin());
}

std::string_view BytesOf(PyObject* element, size_t position) {
  if (element == nullptr) element = Py_None;  // As NumPy reads it.
  if (PyBytes_Check(element)) {
    return {PyBytes_AS_STRING(element), static_cast<size_t>(PyBytes_GET_SIZE(element))};
  }
  if (!PyUnicode_Check(element)) {
    throw Error(fmt::format("element {} is of type {}; expected str or bytes", position,
                            Py_TYPE(element)->tp_name));
  }
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(element, &size);
  if (bytes == nullptr) {
    PyErr_Clear();
    throw Error(fmt::format("element {} cannot be encoded as UTF-8; pass bytes", position));
  }
  return {bytes, static_cast<size_t>(size)};
}

Tensor CopyStrings(PyObject* const* elements, Shape shape) {
  const auto count = static_cast<size_t>(shape.size());
  int64_t total = 0;
  for (size_t i = 0; i < count; ++i) {
    constexpr size_t kAhead = 24;  // The objects lie anywhere.
    __builtin_prefetch(elements[std::min(i + kAhead, count - 1)]);
    total += std::ssize(BytesOf(elements[i], i));
  }
  StringWriter writer(std::move(shape), total);
  for (size_t i = 0; i < count; ++i) writer.Set(static_cast<int64_t>(i), BytesOf(elements[i], i));
  return std::move(writer).Finish();
}

/// NumPy takes any byte but 0 for true, as in a view of integers; C++ takes only 1.
Tensor WithProperBools(Tensor tensor) {
  const std::span bytes(static_cast<const uint8_t*>(tensor.data()), tensor.size());
  if (std::reduce(bytes.begin(), bytes.end(), uint8_t{0}, std::bit_or<uint8_t>()) <= 1) {
    return tensor;
  }
  Tensor proper = Tensor::Uninitialized(DType::kBool, tensor.shape());
  std::ranges::copy(bytes, proper.mutable_values<bool>().begin());
  return proper;
}

/// Without `data`, NumPy allocates it. Without `strides`, it is contiguous.
nb::object NewArray(DType dtype, std::span<const int64_t> dims, const int64_t* strides = nullptr,
                    const void* data = nullptr, int flags = 0) {
  if (dims.size() > NPY_MAXDIMS) {
    throw Error(
        fmt::format("the tensor has {} dims; NumPy's limit is {}", dims.size(), NPY_MAXDIMS),
        ErrorKind::kLimit);
  }
  PyArray_Descr* numpy_dtype = numpy_dtypes.at(static_cast<size_t>(dtype));
  Py_INCREF(numpy_dtype);
  PyObject* array = PyArray_NewFromDescr(&PyArray_Type, numpy_dtype, static_cast<int>(dims.size()),
                                         dims.data(), strides, const_cast<void*>(data), flags, {});
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

PyArrayObject* AsNumPy(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

/// A capsule offers no buffer, so NumPy will not make a read-only array on it writable.
template <class Owner>
void KeepWhileArrayLives(const Owner& owner, nb::handle array) {
  nb::capsule base(new Owner(owner), [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  if (PyArray_SetBaseObject(AsNumPy(array), base.release().ptr()) != 0) throw nb::python_error();
}

}  // namespace

void ImportNumPy() {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
  nb::module_::import_("ml_dtypes");  // It teaches NumPy bfloat16.
  const nb::object parse = nb::module_::import_("numpy").attr("dtype");
  for (size_t i = 0; i < numpy_dtypes.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    const std::string name = dtype == DType::kString ? "object" : ToString(dtype);
    numpy_dtypes.at(i) = reinterpret_cast<PyArray_Descr*>(parse(name.c_str()).release().ptr());
  }
}

std::optional<Tensor> BorrowArray(nb::handle array) {
  if (!PyArray_CheckExact(array.ptr())) return std::nullopt;  // A subclass may have a mask.
  PyArrayObject* numpy = AsNumPy(array);
  const std::optional<DType> dtype = DTypeOfArray(numpy);
  const bool is_plain = PyArray_ISCARRAY_RO(numpy);
  if (!dtype || !is_plain) return std::nullopt;
  Shape shape(std::span<const int64_t>(PyArray_DIMS(numpy), PyArray_NDIM(numpy)));
  if (dtype == DType::kString) {
    return CopyStrings(static_cast<PyObject* const*>(PyArray_DATA(numpy)), std::move(shape));
  }
  Tensor tensor = Tensor::Borrow(*dtype, PyArray_DATA(numpy), std::move(shape));
  if (dtype == DType::kBool) return WithProperBools(std::move(tensor));
  return tensor;
}

nb::object ToArray(const Tensor& tensor) {
  const std::span dims(tensor.shape().begin(), tensor.shape().end());
  if (tensor.dtype() != DType::kString) {
    const int flags = tensor.is_shared() ? 0 : NPY_ARRAY_WRITEABLE;
    nb::object array = NewArray(tensor.dtype(), dims, nullptr, tensor.data(), flags);
    KeepWhileArrayLives(tensor, array);
    return array;
  }
  nb::object array = NewArray(DType::kString, dims);
  auto* elements = static_cast<PyObject**>(PyArray_DATA(AsNumPy(array)));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const std::string_view text = tensor.string(i);
    Py_XSETREF(elements[i], nb::bytes(text.data(), text.size()).release().ptr());
  }
  return array;
}

DType DTypeOfDlpack(nb::dlpack::dtype dtype) {
  if (dtype.lanes != 1 || dtype.code >= kFamilies.size()) {
    throw Error(fmt::format("DLPack's type {}, in {} lanes, is no dtype", dtype.code, dtype.lanes));
  }
  if (dtype == nb::dtype<bool>()) return DType::kBool;
  return ParseDType(fmt::format("{}{}", kFamilies.at(dtype.code), dtype.bits));
}

nb::dlpack::dtype DlpackOf(DType dtype) {
  const std::string name = ToString(dtype);
  const auto* const family =
      std::ranges::find_if(kFamilies, [&](const char* start) { return name.starts_with(start); });
  return {static_cast<uint8_t>(family - kFamilies.begin()), static_cast<uint8_t>(8 * SizeOf(dtype)),
          1};
}

nb::object ArrayFromDlpack(nb::handle capsule) {
  nb::ndarray<nb::ro> tensor;
  if (!nb::try_cast(capsule, tensor, false)) {
    throw Error("the capsule holds no DLPack tensor, or was used before");
  }
  if (const int device = tensor.device_type();
      device != nb::device::cpu::value && device != nb::device::cuda_host::value) {
    throw Error(fmt::format("the tensor is on DLPack's device {}; move it to the host", device));
  }
  const DType dtype = DTypeOfDlpack(tensor.dtype());
  const std::span dims(tensor.shape_ptr(), tensor.ndim());
  if (tensor.size() == 0) return NewArray(dtype, dims);
  std::vector<int64_t> strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  for (int64_t& stride : strides) stride *= SizeOf(dtype);
  nb::object array = NewArray(dtype, dims, strides.data(), tensor.data());
  KeepWhileArrayLives(tensor, array);
  return array;
}

}  // namespace sporadic::python
