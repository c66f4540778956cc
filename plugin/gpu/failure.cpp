#include "failure.h"

#include <sporadic/internal/message.h>

namespace sporadic::gpu::backend {

void FailUnexpectedly(const std::string& message) { throw UnexpectedError(message); }

}  // namespace sporadic::gpu::backend
