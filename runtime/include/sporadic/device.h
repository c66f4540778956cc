#pragma once

#include <sporadic/tensor.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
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

  // The rest only saves time, so a device may leave it out.

  /// A block of the device's `memory` for work that is queued from now on. Letting go of it may
  /// take effect only when that work is done.
  virtual std::shared_ptr<void> Allocate(const Memory& memory, int64_t bytes) {
    return memory.Allocate(bytes);
  }
  /// A host tensor in the device's memory, if it can share a copy with others of this run.
  virtual std::optional<Tensor> UploadTogether(const Tensor& /*tensor*/) { return std::nullopt; }
  /// A stream starts out hasty: its `DeferredError` need not name the fault, and may even stand for
  /// a wrong guess about the data. The run is then repeated with care.
  virtual void SetCareful(bool /*is_careful*/) {}
  /// Nothing is queued, and only what outlives the run still has its tensors.
  virtual void EndRun() noexcept {}
};

/// Where kernels run. If its memory is `HostMemory()`, nothing is copied, and its kernels must be
/// done when `Launch` returns.
class SPORADIC_API Device {
 public:
  virtual ~Device() = default;
  virtual const Memory& memory() const = 0;
  virtual std::unique_ptr<Stream> NewStream() const = 0;
  /// The card that a name such as "gpu:1" asks for, or the one that "gpu" alone means now. Each has
  /// its own memory, and they share kernels and rules. By default there is only card 0.
  virtual const Device& Card(std::optional<int> number) const;
  virtual int number() const { return 0; }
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
