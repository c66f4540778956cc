#pragma once

#include <sporadic/ops/set.h>

#include <string_view>

namespace sporadic {

/// What the attribute `set_operation` names, in any letter case.
SPORADIC_API ops::SetOperation ParseSetOperation(std::string_view name);

}  // namespace sporadic
