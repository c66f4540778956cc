#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/registry.h>

#include <algorithm>
#include <ranges>

#include "passes/passes.h"

namespace sporadic {
namespace {

/// What is known of a node. Each holds for a call only if it does for all its inputs.
struct HostFacts {
  bool is_at_hand = false;   ///< The host can compute it without a download, and without weights.
  bool is_minor = false;     ///< Beyond that, it comes from strings and constants alone.
  bool has_strings = false;  ///< Whether some of it comes from strings.
  bool stays = false;
};

bool HasStrings(const AnfNode& node) {
  return std::ranges::count(node.outputs | std::views::join, DType::kString, &Abstract::dtype) > 0;
}

/// Products and lookups are worth a device, and they read a matrix of floats.
bool HasWeights(const ValueNode& constant) {
  return std::ranges::any_of(constant.outputs | std::views::join, [](const Abstract& part) {
    return dtypes::kFloat.contains(part.dtype) && part.shape.rank() > 1;
  });
}

HostFacts FactsOfSource(const AnfNode& node, const SessionOptions& options) {
  if (const auto* constant = node.as<ValueNode>()) {
    const bool is_light = !HasWeights(*constant);
    return {.is_at_hand = is_light, .is_minor = is_light};
  }
  const bool is_at_hand = !node.as<Parameter>()->is_variable() &&
                          std::ranges::count(options.device_inputs, node.name) == 0;
  const bool is_text = is_at_hand && HasStrings(node);
  return {.is_at_hand = is_at_hand, .is_minor = is_text, .has_strings = is_text};
}

HostFacts FactsOfCall(const CNode& call, const std::vector<HostFacts>& earlier,
                      const SessionOptions& options) {
  if (!FindKernel(call, kCpu)) return {};
  if (!FindKernel(call, DeviceWanted(call, options.device))) {
    const auto is_text = [](Value input) { return input.abstract().dtype == DType::kString; };
    const bool reads_text = std::ranges::any_of(call.inputs | std::views::join, is_text);
    return {
        .is_at_hand = true, .is_minor = reads_text, .has_strings = reads_text, .stays = reads_text};
  }
  if (!call.device.empty() || call.primitive->stateful || call.primitive->runs_bodies) return {};
  HostFacts facts{.is_at_hand = true, .is_minor = true};
  for (const Value input : call.inputs | std::views::join) {
    facts.is_at_hand &= earlier[input.node->id].is_at_hand;
    facts.is_minor &= earlier[input.node->id].is_minor;
    facts.has_strings |= earlier[input.node->id].has_strings;
  }
  facts.stays = facts.is_minor && facts.has_strings;
  return facts;
}

std::vector<HostFacts> FactsByNode(const FuncGraph& graph, const SessionOptions& options) {
  std::vector<HostFacts> facts(graph.nodes().size());
  for (const AnfNode* node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    facts[node->id] =
        call != nullptr ? FactsOfCall(*call, facts, options) : FactsOfSource(*node, options);
  }
  // What the host needs, and has at hand, would otherwise go there and back.
  for (const AnfNode* node : graph.nodes() | std::views::reverse) {
    const auto* call = node->as<CNode>();
    if (call == nullptr || !facts[node->id].stays || !facts[node->id].has_strings) continue;
    for (const Value input : call->inputs | std::views::join) {
      HostFacts& needed = facts[input.node->id];
      if (needed.is_at_hand) needed.stays = needed.has_strings = true;
    }
  }
  return facts;
}

}  // namespace

FuncGraph KeepWorkOnStringsOnHost(const FuncGraph& graph, const SessionOptions& options) {
  const std::vector<HostFacts> facts = FactsByNode(graph, options);
  GraphCopier copier(graph);
  for (const AnfNode* node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call != nullptr && facts[node->id].stays) {
      copier.CopyToDevice(*call, kCpu);
    } else {
      copier.Copy(*node);
    }
  }
  return copier.Finish();
}

}  // namespace sporadic
