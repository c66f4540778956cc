#pragma once

#include <sporadic/graph.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

// What tells a model from the parts that only train it.

namespace sporadic {

/// As `Session::Freeze`. `state` has the value of each variable.
FuncGraph ForServing(const FuncGraph& graph, const TensorMap& state,
                     const std::vector<std::string>& outputs);

/// The variable for which an optimiser would keep one of this name, such as "w" for "w_adam_m".
std::optional<std::string> VariableTrainedWith(const std::string& name);

/// Adds to a state of `graph` the list of the variables that only help updates, unless their names
/// tell that. The second reads that list, and includes the list's own name.
TensorMap WithTrainingListed(const FuncGraph& graph, TensorMap state);
std::set<std::string> ListedForTraining(const TensorMap& state);

bool CanBeRandomStream(const AnyTensor& value);

}  // namespace sporadic
