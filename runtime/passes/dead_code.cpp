#include <sporadic/internal/parts.h>

#include "passes/passes.h"
#include "passes/rewriter.h"

namespace sporadic {

FuncGraph EliminateDeadCode(const FuncGraph& graph) {
  std::vector<bool> live(graph.nodes().size());
  for (const auto& [name, value] : graph.outputs()) {
    for (const Value part : PartsOf(value)) live[part.node->id] = true;
  }
  for (size_t id = live.size(); id-- > 0;) {
    const auto* call = graph.nodes()[id]->as<CNode>();
    if (call == nullptr || !(live[id] || call->primitive->stateful)) continue;
    live[id] = true;
    for (const Argument& argument : call->inputs) {
      for (const Value value : argument) live[value.node->id] = true;
    }
  }

  Rewriter rewriter(graph);
  for (const auto& node : graph.nodes()) {
    if (live[node->id] || node->as<Parameter>() != nullptr) rewriter.Copy(*node);
  }
  return rewriter.Finish();
}

}  // namespace sporadic
