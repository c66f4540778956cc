#include <sporadic/composite.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>

namespace sporadic {
namespace {

thread_local int open_expansions = 0;

struct OpenExpansion {
  OpenExpansion() { ++open_expansions; }
  OpenExpansion(const OpenExpansion&) = delete;
  OpenExpansion& operator=(const OpenExpansion&) = delete;
  ~OpenExpansion() { --open_expansions; }
};

/// A value of a scratch graph, of which as much is known as of `operand`.
Value StandIn(FuncGraph& graph, const Operand& operand) {
  if (operand.value.defined()) return graph.Constant("", operand.value);
  const std::string name = std::to_string(graph.nodes().size());
  if (operand.held_shape.rank() > 0 && operand.dtype == DType::kInt64) {
    return graph.CooInput(name, DType::kBool, operand.held_shape).dense_shape;
  }
  return graph.Input(name, operand.dtype, operand.shape);
}

}  // namespace

std::vector<Argument> ExpandContext::Run(FuncGraph& graph, const Primitive& composite,
                                         const std::vector<Argument>& inputs, const Attrs& attrs) {
  if (open_expansions == kDeepestExpansion) Fail(ErrorKind::kInternal, "its expansion never ends");
  const OpenExpansion open;

  ExpandContext context(graph, inputs, attrs);
  context.outputs_.resize(composite.outputs.size());
  const size_t first = graph.nodes().size();
  composite.expand(context);
  for (const AnfNode* node : graph.nodes().subspan(first)) {
    const auto* call = node->as<CNode>();
    if (node->as<Parameter>() == nullptr && (call == nullptr || !call->primitive->stateful))
      continue;
    Fail(ErrorKind::kInternal, "an expansion cannot add inputs, variables or stateful nodes");
  }
  return std::move(context.outputs_);
}

bool IsExpanding() { return open_expansions > 0; }

void InferByExpansion(InferContext& context) {
  const Primitive& composite = context.primitive();
  FuncGraph scratch;
  std::vector<Argument> inputs(composite.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const Operand& operand : context.list(i)) inputs[i].push_back(StandIn(scratch, operand));
  }
  const auto outputs = ExpandContext::Run(scratch, composite, inputs, context.attrs());
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (const Value value : outputs[i]) context.AddOutput(i, value.abstract());
  }
}

}  // namespace sporadic
