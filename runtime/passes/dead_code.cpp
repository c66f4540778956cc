#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/needs.h>

#include "passes/passes.h"

namespace sporadic {

FuncGraph EliminateDeadCode(const FuncGraph& graph) {
  const std::vector<bool> is_live = NeededNodes(graph, {}, IsAlwaysLive);
  GraphCopier copier(graph);
  for (const auto& node : graph.nodes()) {
    if (is_live[node->id]) copier.Copy(*node);
  }
  return copier.Finish();
}

}  // namespace sporadic
