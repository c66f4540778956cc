// A plugin for the tests of the Python package, whose operator tells where a kernel finds its data.

#include <sporadic/infer.h>
#include <sporadic/kernel.h>

namespace sporadic::test {
namespace {

void InferAddresses(InferContext& context) { context.AddOutput(0, Shape{2}); }

class AddressesKernel final : public KernelMod {
  void Launch(KernelContext& context) const override {
    const auto addresses = context.AllocateOutput(0).mutable_values<uint64_t>();
    addresses[0] = reinterpret_cast<uintptr_t>(context.input(0).data());
    addresses[1] = reinterpret_cast<uintptr_t>(addresses.data());
  }
};

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimTestAddresses,
         Primitive{.name = "TestAddresses",
                   .summary = "The addresses of x and of the result.",
                   .inputs = {{"x"}},
                   .outputs = {{"addresses", {DType::kUInt64}}},
                   // Python has taken these words.
                   .attrs = {{"lambda", AttrType::kFloat, 0.5}, {"name", AttrType::kString, ""}},
                   .infer = InferAddresses});

namespace {

const KernelRegistration kAddresses{kPrimTestAddresses, "cpu", MakeKernel<AddressesKernel>()};

}  // namespace
}  // namespace sporadic::test
