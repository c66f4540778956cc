#include <sporadic/internal/rewriter.h>

#include "passes/passes.h"
#include "passes/uses.h"

namespace sporadic {

FuncGraph EliminateDeadCode(const FuncGraph& graph) {
  const std::vector<bool> live = FindLiveNodes(graph);
  Rewriter rewriter(graph);
  for (const auto& node : graph.nodes()) {
    if (live[node->id]) rewriter.Copy(*node);
  }
  return rewriter.Finish();
}

}  // namespace sporadic
