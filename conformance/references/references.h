#pragma once

#include <optional>

#include "call.h"

namespace sporadic::kit {

/// The results of a valid call by the plainest loops, in the widest dtypes. Nothing if the operator
/// has no reference, or none for such data.
std::optional<Tensors> RunReference(const Call& call);

}  // namespace sporadic::kit
