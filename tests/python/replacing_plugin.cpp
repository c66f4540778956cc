// A plugin for the tests of the Python package, which replaces the kernel of Neg.

#include <sporadic/kernel.h>
#include <sporadic/ops/elementwise.h>

namespace sporadic::test {
namespace {

class SevensKernel final : public KernelMod {
  void Launch(KernelContext& context) const override {
    std::ranges::fill(context.AllocateOutput(0).mutable_values<double>(), 7);
  }
};

const KernelRegistration kSevens{kPrimNeg, "cpu", MakeKernel<SevensKernel>()};

}  // namespace
}  // namespace sporadic::test
