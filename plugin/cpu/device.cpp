#include <sporadic/internal/registry.h>

#include <cstring>

namespace sporadic::cpu {
namespace {

/// CPU kernels are done when they return, so there is nothing to queue.
class CpuStream final : public Stream {
 public:
  void Copy(const Tensor& from, Tensor& to) override {
    std::memcpy(to.mutable_data(), from.data(), from.byte_size());
  }
  void Synchronize() override {}
};

class CpuDevice final : public Device {
 public:
  const Memory& memory() const override { return HostMemory(); }
  std::unique_ptr<Stream> NewStream() const override { return std::make_unique<CpuStream>(); }
};

const DeviceRegistration kRegistration(kCpu, [] { return std::make_unique<CpuDevice>(); });

}  // namespace
}  // namespace sporadic::cpu
