#pragma once

#include <string>

namespace sporadic::gpu::backend {

/// Throws an `Error` that is no verdict on the input, so it cannot pass for an operator's refusal.
/// It has a file of its own because nvcc cannot read fmt's headers.
[[noreturn]] void FailUnexpectedly(const std::string& message);

}  // namespace sporadic::gpu::backend
