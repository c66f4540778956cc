#pragma once

#include <sporadic/graph.h>

#include <optional>
#include <string>
#include <vector>

// What tells a model from the parts that only train it.

namespace sporadic {

/// As `Session::Freeze`. `state` has the value of each variable.
FuncGraph ForServing(const FuncGraph& graph, const TensorMap& state,
                     const std::vector<std::string>& outputs);

/// The variable for which an optimiser would keep one of this name, such as "w" for "w_adam_m".
std::optional<std::string> VariableTrainedWith(const std::string& name);

bool CanBeRandomStream(const AnyTensor& value);

}  // namespace sporadic
