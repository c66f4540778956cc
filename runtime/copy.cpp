#include "copy.h"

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

class CopyKernel final : public KernelMod {
 public:
  void Launch(KernelContext& context) const override {
    context.stream().Copy(context.input(0), context.AllocateOutput(0));
  }
};

}  // namespace

PrimitivePtr CopyToDevice() { return PrimitivePtr(Definition<false>); }
PrimitivePtr CopyToHost() { return PrimitivePtr(Definition<true>); }

std::unique_ptr<KernelMod> MakeCopyKernel(const CNode& node) {
  if (node.primitive != CopyToDevice() && node.primitive != CopyToHost()) return nullptr;
  return std::make_unique<CopyKernel>();
}

}  // namespace sporadic
