#pragma once

#include <sporadic/error.h>

#include <cstdint>
#include <memory>

namespace sporadic {

/// A place where tensors live: the host's memory or a device's. It outlives all its tensors.
class SPORADIC_API Memory {
 public:
  static constexpr int64_t kAlignment = 64;

  virtual ~Memory() = default;
  /// An uninitialised block, aligned to `kAlignment`. Thread-safe; throws `Error` if there is none.
  virtual std::shared_ptr<void> Allocate(int64_t bytes) const = 0;
};

SPORADIC_API const Memory& HostMemory();

}  // namespace sporadic
