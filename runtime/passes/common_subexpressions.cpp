#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>

#include <iterator>
#include <optional>
#include <unordered_map>

#include "passes/passes.h"

namespace sporadic {
namespace {

/// Comparing a table of weights would cost more than its merging could save.
constexpr int64_t kLargestMergedConstant = 1024;

// Two nodes compute the same exactly when their keys are equal. A node without one never merges.

std::optional<std::string> KeyOf(const ValueNode& node) {
  const auto* dense = std::get_if<Tensor>(&node.value);
  if (dense == nullptr || dense->byte_size() > kLargestMergedConstant) return std::nullopt;
  const std::string_view bytes(static_cast<const char*>(dense->data()), dense->byte_size());
  return fmt::format("={}{}{}", dense->dtype(), dense->shape(), bytes);
}

/// `updates` counts the stateful nodes so far: reads of a variable on both sides of one differ.
std::optional<std::string> KeyOf(const CNode& node, const GraphCopier& copier, size_t updates) {
  if (node.primitive->stateful) return std::nullopt;
  std::string key = fmt::format("{}{}", fmt::ptr(&*node.primitive), Quote(node.device));
  const auto out = std::back_inserter(key);
  for (const Argument& argument : copier.InputsOf(node)) {
    for (const Value value : argument) {
      fmt::format_to(out, "{}.{}.{}@{},", value.node->id, value.output, value.element,
                     IsVariable(value) ? updates : 0);
    }
    key += ';';
  }
  for (const auto& [name, value] : node.attrs) fmt::format_to(out, "{}={};", name, ToString(value));
  for (const auto& [name, body] : BodiesOf(node)) fmt::format_to(out, "{};", fmt::ptr(body.get()));
  return key;
}

}  // namespace

FuncGraph EliminateCommonSubexpressions(const FuncGraph& graph) {
  GraphCopier copier(graph);
  std::unordered_map<std::string, const AnfNode*, detail::NameHash> first_with_key;
  size_t updates = 0;
  for (const auto& node : graph.nodes()) {
    std::optional<std::string> key;
    if (const auto* constant = node->as<ValueNode>()) key = KeyOf(*constant);
    if (const auto* call = node->as<CNode>()) {
      key = KeyOf(*call, copier, updates);
      if (call->primitive->stateful) ++updates;
    }
    if (!key) {
      copier.Copy(*node);
    } else if (const AnfNode*& first = first_with_key[*key]) {
      copier.Replace(*node, *first);
    } else {
      first = &copier.Copy(*node);
    }
  }
  return copier.Finish();
}

}  // namespace sporadic
