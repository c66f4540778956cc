#pragma once

#include <sporadic/tensor.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace sporadic {

/// A device's queue of work. Each concurrent run has its own. Kernels cast it to their own type.
class SPORADIC_API Stream {
 public:
  virtual ~Stream() = default;
  /// Queues a copy to, from or within the device's memory. A source on the host that is not
  /// borrowed may be reused as soon as this returns.
  virtual void Copy(const Tensor& from, Tensor& to) = 0;
  /// Waits for all queued work. If some of it refused its data, no later kernel has written
  /// anything; it then throws a `DeferredError`, and is ready for the next run.
  virtual void Synchronize() = 0;
};

/// Where kernels run. If its memory is `HostMemory()`, nothing is copied, and its kernels must be
/// done when `Launch` returns.
class SPORADIC_API Device {
 public:
  virtual ~Device() = default;
  virtual const Memory& memory() const = 0;
  virtual std::unique_ptr<Stream> NewStream() const = 0;
};

/// As a static object, registers a device. `open` runs when the device is first asked for, and
/// throws an `Error` that says what is missing if it cannot be had. A name can be taken once.
struct SPORADIC_API DeviceRegistration {
  DeviceRegistration(std::string name, std::function<std::unique_ptr<Device>()> open);
};

/// For `Tensor::Adopt`, of memory that the caller has on that device. Refuses an absent device.
SPORADIC_API const Memory& DeviceMemory(std::string_view device);
/// `tensor`, which is the host's or that device's, in the device's memory or in the host's.
SPORADIC_API Tensor ToDevice(const Tensor& tensor, std::string_view device);
SPORADIC_API Tensor ToHost(const Tensor& tensor, std::string_view device);

/// Loads a shared library, for good; its static objects register operators, kernels and devices.
SPORADIC_API void LoadPlugin(const std::filesystem::path& library);

}  // namespace sporadic
