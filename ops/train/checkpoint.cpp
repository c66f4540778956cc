#include <sporadic/internal/needs.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/training_state.h>
#include <sporadic/ops.h>

#include <ranges>

#include "gradient/dependence.h"

namespace sporadic {
namespace {

constexpr const char* kTrainingList = "[training]";  // No variable can have this name.

/// By node: whether an output needs it, or an optimiser trains it.
std::vector<bool> PartsOfModel(const FuncGraph& graph) {
  std::vector<bool> is_part = NeededNodes(graph, {}, [](const AnfNode&) { return false; });
  for (const AnfNode* const node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr) continue;
    const std::vector<Value> updated = UpdatedBy(*call);
    if (!updated.empty() && call->primitive != kPrimAssign) is_part[updated[0].node->id] = true;
  }
  return is_part;
}

}  // namespace

TensorMap WithTrainingListed(const FuncGraph& graph, TensorMap state) {
  const std::vector<bool> is_part_of_model = PartsOfModel(graph);
  std::vector<std::string> names;
  for (const AnfNode* const node : graph.nodes()) {
    const auto* parameter = node->as<Parameter>();
    if (parameter == nullptr || !parameter->is_variable() || is_part_of_model[node->id]) continue;
    if (!VariableTrainedWith(node->name)) names.push_back(node->name);
  }
  if (!names.empty()) state.Add(kTrainingList, Tensor::Of(names));
  return state;
}

std::set<std::string> ListedForTraining(const TensorMap& state) {
  std::set<std::string> names;
  for (const auto& [name, value] : state) {
    const auto* list = std::get_if<Tensor>(&value);
    if (name != kTrainingList || list == nullptr || list->dtype() != DType::kString) continue;
    names.insert(name);
    for (int64_t i = 0; i < list->size(); ++i) names.emplace(list->string(i));
  }
  return names;
}

}  // namespace sporadic
