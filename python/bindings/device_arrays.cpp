#include "device_arrays.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "arrays.h"
#include "gil.h"
#include "module.h"
#include "tensors.h"

namespace sporadic::python {
namespace {

Tensor CopyOnCard(const Tensor& tensor, std::string_view card) {
  return RunWithoutGil([&] {
    const Device& device = FindDevice(card);
    const std::unique_ptr<Stream> stream = device.NewStream();
    Tensor copy =
        Tensor::Adopt(tensor.dtype(), tensor.shape(),
                      stream->Allocate(device.memory(), tensor.byte_size()), device.memory());
    stream->Copy(tensor, copy);
    stream->Synchronize();
    return copy;
  });
}

DeviceArray Adopt(nb::handle capsule, const std::string& card, bool copies) {
  auto array = std::make_shared<nb::ndarray<nb::ro, nb::c_contig>>();
  if (!nb::try_cast(capsule, *array, false)) Fail("the tensor on the GPU is not C-contiguous");
  const Device& device = FindDevice(card);
  if (array->device_id() != device.number())
    Fail("the tensor is on card {}, and the session on {}", array->device_id(), card);
  const Tensor tensor = Tensor::Adopt(DTypeOfDlpack(array->dtype()),
                                      Shape(std::span(array->shape_ptr(), array->ndim())),
                                      {array, const_cast<void*>(array->data())}, device.memory());
  const bool is_aligned = reinterpret_cast<uintptr_t>(tensor.data()) % Memory::kAlignment == 0;
  return {copies || !is_aligned ? CopyOnCard(tensor, card) : tensor, card};
}

DeviceArray Upload(nb::handle array, const std::string& card) {
  const Tensor on_host = OrTypeError(BorrowArray(array));
  return {RunWithoutGil([&] { return ToDevice(on_host, card); }), card};
}

std::pair<int, int> DlpackDeviceOf(const DeviceArray& array) {
  constexpr int kUnnamedKind = 12;
  return {array.card.starts_with("gpu") ? nb::device::cuda::value : kUnnamedKind,
          FindDevice(array.card).number()};
}

/// Its work is complete, so the taker's stream need wait for nothing.
nb::object Export(nb::pointer_and_handle<DeviceArray> array, const nb::kwargs& options) {
  const Tensor& tensor = array.p->tensor;
  const std::vector<size_t> dims(tensor.shape().begin(), tensor.shape().end());
  const auto [type, number] = DlpackDeviceOf(*array.p);
  nb::ndarray<nb::array_api> view(const_cast<void*>(tensor.data()), dims.size(), dims.data(),
                                  array.h, nullptr, DlpackOf(tensor.dtype()), type, number);
  if (options.contains("stream")) nb::del(options["stream"]);
  return view.cast(nb::rv_policy::reference).attr("__dlpack__")(**options);
}

nb::tuple ShapeOfArray(const DeviceArray& array) {
  nb::list dims;
  for (const int64_t dim : array.tensor.shape()) dims.append(dim);
  return nb::tuple(dims);
}

}  // namespace

nb::object ToDeviceArray(const Tensor& tensor, std::string_view card) {
  const bool is_shared = tensor.is_shared();
  return nb::cast(DeviceArray{is_shared ? CopyOnCard(tensor, card) : tensor, std::string(card)});
}

void DefineDeviceArrays(nb::module_& module) {
  nb::class_<DeviceArray>(module, "DeviceArray",
                          "A tensor in a GPU's memory, which other frameworks take through DLPack.")
      .def_prop_ro("shape", ShapeOfArray)
      .def_prop_ro("dtype", [](const DeviceArray& array) { return ToString(array.tensor.dtype()); })
      .def_ro("device", &DeviceArray::card)
      .def("numpy",
           [](const DeviceArray& array) {
             return ToArray(RunWithoutGil([&] { return ToHost(array.tensor, array.card); }));
           })
      .def("__dlpack__", Export)
      .def("__dlpack_device__", DlpackDeviceOf)
      .def("__repr__", [](const DeviceArray& array) {
        return fmt::format("<DeviceArray {}{} on {}>", array.tensor.dtype(), array.tensor.shape(),
                           array.card);
      });
  module.def("card_of", [](std::string_view device) {
    return fmt::format("{}:{}", KindOf(device), FindDevice(device).number());
  });
  module.def("upload", Upload);
  module.def("adopt", Adopt);
}

}  // namespace sporadic::python
