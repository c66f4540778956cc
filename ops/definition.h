#pragma once

#include <sporadic/graph.h>

#include <utility>
#include <vector>

// What the definitions of all families share.

namespace sporadic {

/// int32 or int64, chosen freely for each tensor.
inline constexpr TypeRule kIndexType{dtypes::kIndex};

/// Adds a node with one output to the graph of its first input.
inline Value Call(PrimitivePtr primitive, std::vector<Argument> inputs, NodeOptions options) {
  FuncGraph& graph = inputs[0][0].graph();
  return graph.Apply(primitive, std::move(inputs), {}, std::move(options)).output();
}

}  // namespace sporadic
