#pragma once

#include <sporadic/tensor.h>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>

// Tensors as NumPy arrays, and back. Only strings are copied.

namespace sporadic::python {

namespace nb = nanobind;

/// Must precede the other functions.
void ImportNumPy();

/// A tensor that is valid while `array` lives. Nothing, unless it is a NumPy array that is
/// contiguous, aligned, and of one of our dtypes in native byte order.
std::optional<Tensor> BorrowArray(nb::handle array);

/// An array that shares the buffer, and is read-only if another tensor shares it too. Strings
/// become `bytes` objects.
nb::object ToArray(const Tensor& tensor);

DType DTypeOfDlpack(nb::dlpack::dtype dtype);
/// Not for strings.
nb::dlpack::dtype DlpackOf(DType dtype);

/// A read-only array that views the tensor in a DLPack capsule, which it uses up.
nb::object ArrayFromDlpack(nb::handle capsule);

}  // namespace sporadic::python
