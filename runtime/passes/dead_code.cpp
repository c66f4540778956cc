#include <sporadic/internal/parts.h>
#include <sporadic/internal/rewriter.h>

#include <ranges>

#include "passes/passes.h"

namespace sporadic {

FuncGraph EliminateDeadCode(const FuncGraph& graph) {
  std::vector<bool> is_live(graph.nodes().size());
  for (const auto& [name, value] : graph.outputs()) {
    for (const Value part : PartsOf(value)) is_live[part.node->id] = true;
  }
  for (const AnfNode* node : graph.nodes() | std::views::reverse) {
    if (IsAlwaysLive(*node)) is_live[node->id] = true;
    const auto* call = node->as<CNode>();
    if (call == nullptr || !is_live[node->id]) continue;
    for (const Value value : call->inputs | std::views::join) is_live[value.node->id] = true;
  }
  Rewriter rewriter(graph);
  for (const auto& node : graph.nodes()) {
    if (is_live[node->id]) rewriter.Copy(*node);
  }
  return rewriter.Finish();
}

}  // namespace sporadic
