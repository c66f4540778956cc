#include <sporadic/internal/needs.h>
#include <sporadic/internal/rewriter.h>

#include "passes/passes.h"

namespace sporadic {

FuncGraph EliminateDeadCode(const FuncGraph& graph) {
  const std::vector<bool> is_live = NeededNodes(graph, {}, IsAlwaysLive);
  Rewriter rewriter(graph);
  for (const auto& node : graph.nodes()) {
    if (is_live[node->id]) rewriter.Copy(*node);
  }
  return rewriter.Finish();
}

}  // namespace sporadic
