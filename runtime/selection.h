#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan.h"

namespace sporadic {

/// The part of a plan that a run needs for some of its outputs.
struct Selection {
  Selection(const FuncGraph& placed, const Plan& plan, std::span<const std::string> names);

  std::vector<size_t> outputs;  ///< In `Plan::named_outputs`.
  std::vector<bool> steps;
  std::vector<bool> inputs;  ///< Like `Plan::inputs`.
};

}  // namespace sporadic
