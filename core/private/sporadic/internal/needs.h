#pragma once

#include <sporadic/graph.h>
#include <sporadic/internal/parts.h>

#include <ranges>
#include <span>

namespace sporadic {

/// By id, whether a node is needed for those `outputs`, or for all if none is named, or for a node
/// that `always_runs`.
template <class AlwaysRuns>
std::vector<bool> NeededNodes(const FuncGraph& graph, std::span<const std::string> outputs,
                              const AlwaysRuns& always_runs) {
  std::vector<bool> is_needed(graph.nodes().size());
  const auto need = [&](const AnyValue& whole) {
    for (const Value part : PartsOf(whole)) is_needed[part.node->id] = true;
  };
  for (const std::string& name : outputs) need(graph.output(name));
  if (outputs.empty()) std::ranges::for_each(graph.outputs() | std::views::values, need);
  for (const AnfNode* node : graph.nodes() | std::views::reverse) {
    if (always_runs(*node)) is_needed[node->id] = true;
    const auto* call = node->as<CNode>();
    if (call == nullptr || !is_needed[node->id]) continue;
    for (const Value value : call->inputs | std::views::join) is_needed[value.node->id] = true;
  }
  return is_needed;
}

}  // namespace sporadic
