#pragma once

#include <sporadic/kernel.h>

// The copies that placement inserts. They run on the stream of the device that is not the host.
// They are not registered: no user's graph holds them.

namespace sporadic {

PrimitivePtr CopyToDevice();
PrimitivePtr CopyToHost();

/// `tensor` in `memory`, which is the host's or `device`'s. It waits for the copy.
Tensor Transfer(const Tensor& tensor, const Device& device, const Memory& memory);

}  // namespace sporadic
