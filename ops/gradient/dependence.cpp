#include "gradient/dependence.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/ops/array.h>

#include <algorithm>

namespace sporadic {
namespace {

/// `value`, and all that it is computed from.
std::set<Value, InGraphOrder> AncestorsOf(Value value) {
  std::set<Value, InGraphOrder> ancestors{value};
  for (std::vector<Value> pending{value}; !pending.empty();) {
    const auto* call = pending.back().node->as<CNode>();
    pending.pop_back();
    for (size_t index = 0; call != nullptr && index < call->inputs.size(); ++index) {
      for (const Value input : call->inputs[index]) {
        if (ancestors.insert(input).second) pending.push_back(input);
      }
    }
  }
  return ancestors;
}

}  // namespace

Dependence::Dependence(const FuncGraph& graph, const std::vector<Value>& sources)
    : sources_(sources.begin(), sources.end()) {
  Extend(graph, 0);
}

void Dependence::Extend(const FuncGraph& graph, size_t first) {
  is_fed_.resize(graph.nodes().size());
  const auto is_included = [this](const Argument& argument) {
    return std::ranges::any_of(argument, [this](Value input) { return Includes(input); });
  };
  for (const AnfNode* node : graph.nodes().subspan(first)) {
    const auto* call = node->as<CNode>();
    is_fed_[node->id] = call != nullptr && std::ranges::any_of(call->inputs, is_included);
  }
}

bool Dependence::Includes(Value value) const {
  if (sources_.contains(value)) return true;
  return is_fed_[value.node->id] && dtypes::kFloat.contains(value.abstract().dtype) &&
         value.node->as<CNode>()->primitive != kPrimStopGradient;
}

std::vector<Value> UpdatedBy(const CNode& node) {
  std::vector<Value> variables;
  for (size_t index = 0; node.primitive->stateful && index < node.inputs.size(); ++index) {
    if (node.primitive->inputs[index].resource) variables.push_back(node.inputs[index][0]);
  }
  return variables;
}

std::string WhyUnreached(Value of, Value source) {
  const Dependence dependence(of.graph(), {source});
  const std::set<Value, InGraphOrder> ancestors = AncestorsOf(of);
  std::string cause = "it does not depend on it";
  for (const Value value : ancestors) {
    const auto* call = value.node->as<CNode>();
    if (call == nullptr || !dependence.IncludesAnInput(*call) || dependence.Includes(value))
      continue;
    if (call->primitive == kPrimStopGradient) return Describe(*call) + " stops it";
    cause = fmt::format("{} gives {}", Describe(*call), value.abstract().dtype);
    // A look at the shape is rarely the path that was meant.
    if (call->primitive != kPrimTensorShape) return cause;
  }
  for (const AnfNode* node : of.graph().nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr || !dependence.IncludesAnInput(*call)) continue;
    for (const Value variable : UpdatedBy(*call)) {
      if (ancestors.contains(variable)) return "none passes the update in " + Describe(*call);
    }
  }
  return cause;
}

}  // namespace sporadic
