#pragma once

#include <sporadic/tensor.h>

#include <nanobind/nanobind.h>

#include <string>

// Tensors in a GPU's memory, to and from DLPack.

namespace sporadic::python {

namespace nb = nanobind;

struct DeviceArray {
  Tensor tensor;
  std::string card;  ///< Such as "gpu:0".
};

/// It has a buffer of its own, since whoever takes it through DLPack may write to that.
nb::object ToDeviceArray(const Tensor& tensor, std::string_view card);

}  // namespace sporadic::python
