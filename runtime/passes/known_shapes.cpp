#include <sporadic/internal/rewriter.h>
#include <sporadic/ops/array.h>

#include "passes/passes.h"
#include "passes/uses.h"

namespace sporadic {

FuncGraph FoldKnownShapes(const FuncGraph& graph) {
  std::vector<size_t> uses = CountUses(graph);
  Rewriter rewriter(graph);
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call != nullptr && call->primitive == kPrimTensorShape) {
      const Tensor& dims = call->outputs[0][0].value;
      const AnfNode& measured = *call->inputs[0][0].node;
      // A node keeps one reader, or it would be dropped along with its checks.
      if (dims.defined() && (measured.as<CNode>() == nullptr || --uses[measured.id] > 0)) {
        rewriter.Replace(call->output(), rewriter.target().Constant(call->name, dims));
        continue;
      }
    }
    rewriter.Copy(*node);
  }
  return rewriter.Finish();
}

}  // namespace sporadic
