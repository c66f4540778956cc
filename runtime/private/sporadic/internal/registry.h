#pragma once

#include <sporadic/kernel.h>

#include <string_view>

namespace sporadic {

inline constexpr const char* kCpu = "cpu";

/// "gpu" for "gpu:1". Kernels and rules are registered under that name.
inline std::string_view KindOf(std::string_view device) {
  return device.substr(0, device.find(':'));
}

/// Opens the device on first use, loading the plugin of its name if need be. Refuses an absent one.
SPORADIC_API const Device& FindDevice(std::string_view name);
inline bool UsesHostMemory(const Device& device) { return &device.memory() == &HostMemory(); }

/// Empty if the device has no kernel for the node's primitive and dtypes.
KernelFactory FindKernel(const CNode& node, std::string_view device);
/// When that kernel was registered (see `NextRegistration`), if it takes the place of another that
/// fits the node; or 0.
uint64_t OverriddenAt(const CNode& node, std::string_view device);
/// Whether the device has more than one kernel for some form of `primitive`.
bool IsReplaced(PrimitivePtr primitive, std::string_view device);

/// While one lives, this thread finds the earliest kernel that fits, and so none that a plugin has
/// put in its place.
class OriginalKernels {
 public:
  OriginalKernels();
  OriginalKernels(const OriginalKernels&) = delete;
  OriginalKernels& operator=(const OriginalKernels&) = delete;
  ~OriginalKernels();
};

}  // namespace sporadic
