#include "algorithms/working.h"
#include "support/support.h"

namespace sporadic::test {
namespace {

TEST(DeviceViews, RefuseHostMemory) {
  Tensor on_host = Tensor::Of<int64_t>({1, 2});
  const std::string refusal = "a kernel for the GPU was given host memory";
  EXPECT_EQ(Refusal([&] { gpu::In<int64_t>(on_host); }), refusal);
  EXPECT_EQ(Refusal([&] { gpu::Out<int64_t>(on_host); }), refusal);
  EXPECT_EQ(Refusal([&] { return gpu::Indices(on_host); }), refusal);
  EXPECT_EQ(Refusal([&] { return gpu::Elements(on_host); }), refusal);
  EXPECT_EQ(Refusal([&] { return gpu::Reals(on_host); }), refusal);

  const Tensor on_device = ToDevice(on_host, TestedGpu());
  EXPECT_EQ(gpu::In<int64_t>(on_device).data(), on_device.data());
}

}  // namespace
}  // namespace sporadic::test
