#include <sporadic/internal/registry.h>
#include <sporadic/internal/rewriter.h>

#include "passes/fusion/rules.h"
#include "passes/passes.h"
#include "passes/uses.h"

namespace sporadic {
namespace {

std::vector<NodeFacts> FactsOf(const FuncGraph& graph, const SessionOptions& options) {
  std::vector<NodeFacts> facts(graph.nodes().size());
  const std::vector<size_t> uses = CountUses(graph);
  size_t region = 0;
  for (const auto& node : graph.nodes()) {
    facts[node->id].uses = uses[node->id];
    const auto* call = node->as<CNode>();
    if (call == nullptr) continue;
    if (call->primitive->stateful) {
      ++region;
    } else if ((call->device.empty() ? options.device : call->device) == kCpu &&
               !HasReplacedKernel(*call->primitive)) {
      facts[node->id].region = region;
    }
  }
  return facts;
}

std::optional<Fusion> FusionEndingAt(const CNode& node, const std::vector<NodeFacts>& facts) {
  if (facts[node.id].region == NodeFacts::kNoRegion) return std::nullopt;
  for (const auto rule : {FuseLookup, FuseAttention, FuseChain}) {
    if (auto fusion = rule(Term(node, facts))) return fusion;
  }
  return std::nullopt;
}

/// The fused node takes the name of the last one that it replaces.
void AddFused(Rewriter& rewriter, const AnfNode& last, Fusion fusion) {
  auto number = fusion.numbers.begin();
  for (Argument& argument : fusion.inputs) {
    for (Value& value : argument) {
      value = value.defined()
                  ? rewriter(value)
                  : rewriter.target().Constant(rewriter.FreshName(last.name + "_alpha"), *number++);
    }
  }
  rewriter.Replace(last, rewriter.target().Apply(fusion.primitive, std::move(fusion.inputs),
                                                 std::move(fusion.attrs), {last.name, kCpu}));
}

}  // namespace

FuncGraph Fuse(const FuncGraph& graph, const SessionOptions& options) {
  const std::vector<NodeFacts> facts = FactsOf(graph, options);
  // From the outputs back, so that the longest pattern wins and the nodes within it are never met.
  std::vector<std::optional<Fusion>> fusions(facts.size());
  const std::vector<bool> live =
      FindLiveNodes(graph, [&](const CNode& node) -> const std::vector<Argument>& {
        std::optional<Fusion>& fusion = fusions[node.id] = FusionEndingAt(node, facts);
        return fusion ? fusion->inputs : node.inputs;
      });

  Rewriter rewriter(graph);
  for (const auto& node : graph.nodes()) {
    if (std::optional<Fusion>& fusion = fusions[node->id]) {
      AddFused(rewriter, *node, std::move(*fusion));
    } else if (live[node->id]) {
      rewriter.Copy(*node);
    }
  }
  return rewriter.Finish();
}

}  // namespace sporadic
