#pragma once

#include <sporadic/graph.h>

#include <functional>
#include <vector>

namespace sporadic {

/// By node: how many inputs and graph outputs read one of its values.
std::vector<size_t> CountUses(const FuncGraph& graph);

/// By node: whether it is a parameter, is stateful, or is needed by an output or a stateful node.
/// `inputs_of` is asked, last node first, what each such node needs.
std::vector<bool> FindLiveNodes(
    const FuncGraph& graph,
    const std::function<const std::vector<Argument>&(const CNode&)>& inputs_of = &CNode::inputs);

}  // namespace sporadic
