#include "copy.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

namespace sporadic {
namespace {

template <bool kToHost>
const Primitive& Definition() {
  static const Primitive definition{
      .name = kToHost ? "CopyToHost" : "CopyToDevice",
      .summary = "The same tensor in another memory.",
      .inputs = {{"x", {dtypes::kAll - DType::kString}}},
      .outputs = {{.name = "y", .on_host = kToHost}},
      .infer = [](InferContext& context) { context.AddOutput(0, context.input(0)); }};
  return definition;
}

void CopyInput(KernelContext& context) {
  context.stream().Copy(context.input(0), context.AllocateOutput(0));
}

void UploadInput(KernelContext& context) {
  std::optional<Tensor> there = context.stream().UploadTogether(context.input(0));
  there ? context.SetOutput(0, *std::move(there)) : CopyInput(context);
}

const KernelRegistration kCopyKernels[] = {
    {CopyToDevice(), kAnyDevice, MakeKernel(UploadInput)},
    {CopyToHost(), kAnyDevice, MakeKernel(CopyInput)},
};

}  // namespace

Tensor Transfer(const Tensor& tensor, const Device& device, const Memory& memory) {
  if (tensor.is_in(memory)) return tensor;
  if (!tensor.is_on_host() && !tensor.is_in(device.memory()))
    Fail("the tensor is undefined, or on another device");
  if (tensor.dtype() == DType::kString) Fail("strings cannot leave the host");
  const std::unique_ptr<Stream> stream = device.NewStream();
  const int64_t bytes = tensor.byte_size();
  Tensor copy = Tensor::Adopt(
      tensor.dtype(), tensor.shape(),
      tensor.is_on_host() ? stream->Allocate(memory, bytes) : memory.Allocate(bytes), memory);
  stream->Copy(tensor, copy);
  stream->Synchronize();
  return copy;
}

const Memory& DeviceMemory(std::string_view device) { return FindDevice(device).memory(); }

Tensor ToDevice(const Tensor& tensor, std::string_view device) {
  return Transfer(tensor, FindDevice(device), DeviceMemory(device));
}

Tensor ToHost(const Tensor& tensor, std::string_view device) {
  return Transfer(tensor, FindDevice(device), HostMemory());
}

PrimitivePtr CopyToDevice() { return PrimitivePtr(Definition<false>); }
PrimitivePtr CopyToHost() { return PrimitivePtr(Definition<true>); }

}  // namespace sporadic
