#include "passes/uses.h"

#include <sporadic/internal/parts.h>

namespace sporadic {

std::vector<size_t> CountUses(const FuncGraph& graph) {
  std::vector<size_t> uses(graph.nodes().size());
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr) continue;
    for (const Argument& argument : call->inputs) {
      for (const Value value : argument) ++uses[value.node->id];
    }
  }
  for (const auto& [name, value] : graph.outputs()) {
    for (const Value part : PartsOf(value)) ++uses[part.node->id];
  }
  return uses;
}

std::vector<bool> FindLiveNodes(
    const FuncGraph& graph,
    const std::function<const std::vector<Argument>&(const CNode&)>& inputs_of) {
  std::vector<bool> live(graph.nodes().size());
  for (const auto& [name, value] : graph.outputs()) {
    for (const Value part : PartsOf(value)) live[part.node->id] = true;
  }
  for (size_t id = live.size(); id-- > 0;) {
    if (graph.nodes()[id]->as<Parameter>() != nullptr) live[id] = true;
    const auto* call = graph.nodes()[id]->as<CNode>();
    if (call == nullptr || !(live[id] || call->primitive->stateful)) continue;
    live[id] = true;
    for (const Argument& argument : inputs_of(*call)) {
      for (const Value value : argument) {
        if (value.defined()) live[value.node->id] = true;
      }
    }
  }
  return live;
}

}  // namespace sporadic
