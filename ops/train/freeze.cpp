#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/scalar_math.h>
#include <sporadic/internal/training_state.h>
#include <sporadic/ops.h>

#include <map>
#include <ranges>

namespace sporadic {
namespace {

/// What some outputs need of a graph without its updates and its dropout, by node.
struct Needs {
  Needs(const FuncGraph& graph, const std::vector<std::string>& outputs)
      : node(graph.nodes().size()), mask(node), as_variable(node) {
    for (const std::string& name : outputs) {
      for (const Value part : PartsOf(graph.output(name))) Add(part);
    }
    for (const AnfNode* const any : graph.nodes() | std::views::reverse) {
      if (const auto* call = any->as<CNode>(); call != nullptr && node[call->id]) AddInputs(*call);
    }
  }

  void Add(Value value) {
    node[value.node->id] = true;
    if (value.output == 1) mask[value.node->id] = true;
  }

  void AddInputs(const CNode& call) {
    if (call.primitive == kPrimDropout) return Add(call.inputs[0][0]);
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      for (const Value value : call.inputs[i]) Add(value);
      if (!call.primitive->inputs[i].resource || call.primitive == kPrimReadVariableXlaSplitND)
        continue;
      if (call.primitive->stateful)
        Fail("{} updates a variable, and an output needs its result", Describe(call));
      as_variable[call.inputs[i][0].node->id] = true;
    }
  }

  std::vector<bool> node;
  std::vector<bool> mask;         ///< Of a `Dropout`.
  std::vector<bool> as_variable;  ///< For a plugin's operator that takes no constant.
};

void AddWithoutDropout(const CNode& dropout, bool has_mask, GraphCopier& copier) {
  const Value x = copier(dropout.inputs[0][0]);
  copier.Replace(dropout.output(0), x);
  if (!has_mask) return;
  FuncGraph& graph = copier.target();
  const auto named = [&](const char* part) { return copier.FreshName(dropout.name + part); };
  const Tensor one = Dispatch<dtypes::kFloat>(
      x.abstract().dtype, []<class Float>() { return Tensor::Scalar(Convert<Float>(1.0)); });
  const Value shape = ops::TensorShape(x, DType::kInt64, {named("_shape")});
  copier.Replace(dropout.output(1),
                 ops::BroadcastTo(graph.Constant(named("_one"), one), shape, {dropout.name}));
}

}  // namespace

FuncGraph ForServing(const FuncGraph& graph, const TensorMap& state,
                     const std::vector<std::string>& outputs) {
  const Needs needs(graph, outputs);
  const std::map<std::string, AnyTensor> values(state.begin(), state.end());
  GraphCopier copier(graph);
  FuncGraph& frozen = copier.target();
  for (const AnfNode* const node : graph.nodes()) {
    if (!needs.node[node->id]) continue;
    const auto* call = node->as<CNode>();
    if (const auto* parameter = node->as<Parameter>();
        parameter != nullptr && parameter->is_variable()) {
      const AnyTensor& value = values.at(node->name);
      needs.as_variable[node->id] ? frozen.Variable(node->name, value)
                                  : frozen.Constant(node->name, value);
      copier.Replace(*node, *frozen.nodes().back());
    } else if (call != nullptr && call->primitive == kPrimDropout) {
      AddWithoutDropout(*call, needs.mask[node->id], copier);
    } else if (call != nullptr && call->primitive == kPrimReadVariableXlaSplitND) {
      copier.Replace(*call, frozen.Apply(kPrimXlaSplitND, copier.InputsOf(*call), call->attrs,
                                         {call->name, call->device}));
    } else {
      copier.Copy(*node);
    }
  }
  for (const std::string& name : outputs) {
    frozen.Output(name, MapParts(graph.output(name), std::cref(copier)));
  }
  return std::move(frozen);
}

}  // namespace sporadic
