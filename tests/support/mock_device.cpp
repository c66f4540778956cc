#include "support/mock_device.h"

#include <sporadic/device.h>

#include <cstring>

namespace sporadic::test {
namespace {

class MockMemory final : public Memory {
  std::shared_ptr<void> Allocate(int64_t bytes) const override {
    const std::shared_ptr<void> block = HostMemory().Allocate(bytes);
    ++Mock().allocations;
    ++Mock().live_blocks;
    return {block.get(), [block](void*) { --Mock().live_blocks; }};
  }
};

class MockStream final : public Stream {
  void Copy(const Tensor& from, Tensor& to) override {
    if (from.is_on_host() == to.is_on_host()) throw Error("a copy within one memory");
    ++(from.is_on_host() ? Mock().uploads : Mock().downloads);
    std::memcpy(to.mutable_data(), from.data(), from.byte_size());
  }
  void Synchronize() override {}
};

class MockDevice final : public Device {
  const Memory& memory() const override { return memory_; }
  std::unique_ptr<Stream> NewStream() const override { return std::make_unique<MockStream>(); }

  MockMemory memory_;
};

const DeviceRegistration kMock("mock", [] { return std::make_unique<MockDevice>(); });
const DeviceRegistration kUnplugged("unplugged",
                                    []() -> std::unique_ptr<Device> { throw Error("no card"); });

}  // namespace

MockCounts& Mock() {
  static MockCounts counts;
  return counts;
}

}  // namespace sporadic::test
