#include <sporadic/gradient.h>
#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>

#include <algorithm>

namespace sporadic {
namespace {

/// A dense value, or the stored values of a sparse one.
Value NumbersOf(const AnyValue& value) {
  if (const auto* coo = std::get_if<CooValue>(&value)) return coo->values;
  if (const auto* csr = std::get_if<CsrValue>(&value)) return csr->values;
  return std::get<Value>(value);
}

Value FindSource(const FuncGraph& graph, const std::string& name) {
  const AnfNode* source = graph.Find(name);
  if (source == nullptr || source->as<CNode>() != nullptr) {
    std::vector<std::string> known;
    for (const AnfNode* node : graph.nodes()) {
      if (node->as<CNode>() == nullptr) known.push_back(node->name);
    }
    FailUnknown("input, constant or variable", name, known);
  }
  const std::vector<std::string> parts = OutputNames(*source);
  return source->output(parts.size() == 1 ? 0 : std::ranges::find(parts, "values") - parts.begin());
}

}  // namespace

FuncGraph Differentiate(const FuncGraph& graph, std::string_view of,
                        const std::vector<std::string>& wrt) {
  const Value result = NumbersOf(graph.output(of));
  for (const std::string& name : wrt) {
    if (std::ranges::count(graph.outputs(), "grad_" + name, &FuncGraph::NamedValue::first) > 0)
      Fail("the graph already has an output {}; rename that first", Quote("grad_" + name));
  }
  // The gradient goes right after the result, where it sees the variables before later updates.
  const auto is_later = [&](const AnfNode& node) {
    return node.id > result.node->id && node.as<CNode>() != nullptr;
  };
  GraphCopier copier(graph);
  for (const AnfNode* node : graph.nodes()) {
    if (!is_later(*node)) copier.Copy(*node);
  }

  std::vector<Value> sources(wrt.size());
  std::ranges::transform(wrt, sources.begin(),
                         [&](const std::string& name) { return copier(FindSource(graph, name)); });
  const std::vector<Value> gradients =
      Within("output " + Quote(of), [&] { return Gradients(copier(result), sources); });

  for (const AnfNode* node : graph.nodes()) {
    if (!is_later(*node)) continue;
    const CNode& call = *node->as<CNode>();
    // A gradient's node may have been given the same generated name.
    const bool is_taken = copier.target().Find(call.name) != nullptr;
    copier.Replace(call, copier.target().Apply(
                             call.primitive, copier.InputsOf(call), call.attrs,
                             {is_taken ? copier.FreshName(call.name) : call.name, call.device}));
  }
  FuncGraph extended = copier.Finish();
  for (size_t i = 0; i < wrt.size(); ++i) extended.Output("grad_" + wrt[i], gradients[i]);
  return extended;
}

}  // namespace sporadic
