#pragma once

#include <sporadic/ops/set.h>

#include <string_view>

namespace sporadic {

/// What the attribute `set_operation` names, in any letter case.
ops::SetOperation ParseSetOperation(std::string_view name);

}  // namespace sporadic
