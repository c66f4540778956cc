#include "trial.h"

#include <sporadic/body.h>
#include <sporadic/composite.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/registry.h>

#include <algorithm>

namespace sporadic::kit {
namespace {

bool HasKernels(const CNode& node, const SessionOptions& options) {
  const auto can_run_all = [&](std::span<const AnfNode* const> nodes) {
    return std::ranges::all_of(nodes, [&](const AnfNode* any) {
      return any->as<CNode>() == nullptr || HasKernels(*any->as<CNode>(), options);
    });
  };
  const bool has_kernel = static_cast<bool>(FindKernel(node, options.device));
  if (node.primitive->expand == nullptr || (has_kernel && !options.expand)) {
    return has_kernel && std::ranges::all_of(BodiesOf(node), [&](const auto& named) {
             return can_run_all(named.second->nodes());
           });
  }
  FuncGraph& graph = node.output().graph();
  const BodyBuilder for_a_while(graph);
  const size_t first = graph.nodes().size();
  ExpandContext::Run(graph, *node.primitive, node.inputs, node.attrs);
  return can_run_all(
      std::vector(graph.nodes().begin() + static_cast<ptrdiff_t>(first), graph.nodes().end()));
}

bool IsConstant(const Call& call, size_t input, Feeding feeding) {
  if (feeding < Feeding::kConstantSizes) return false;
  return call.primitive->inputs[input].shape_like ||
         (feeding == Feeding::kConstantOperand && input + 1 < call.inputs.size());
}

}  // namespace

std::string FeedName(const InputDef& def, size_t element) {
  return fmt::format("{}#{}", def.name, element);
}

Trial::Trial(const Call& call, Feeding feeding) {
  const Primitive& primitive = *call.primitive;
  std::vector<Argument> arguments(primitive.inputs.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (const Tensor& tensor : call.inputs[i]) {
      const std::string name = FeedName(primitive.inputs[i], arguments[i].size());
      const Shape declared =
          feeding == Feeding::kUnknownDims ? Shape::Unknown(tensor.rank()) : tensor.shape();
      arguments[i].push_back(primitive.inputs[i].resource ? graph_.Variable(name, tensor)
                             : IsConstant(call, i, feeding)
                                 ? graph_.Constant(name, tensor)
                                 : graph_.Input(name, tensor.dtype(), declared));
    }
  }
  node_ = &graph_.Apply(call.primitive, std::move(arguments), call.attrs, {.name = "case"});
  for (size_t i = 0; i < primitive.outputs.size(); ++i) {
    const OutputDef& def = primitive.outputs[i];
    for (const Value value : node_->list(i)) {
      result_names_.push_back(def.list ? fmt::format("{}[{}]", def.name, value.element) : def.name);
      graph_.Output(fmt::format("{}#{}", def.name, value.element), value);
    }
  }
  for (const InputDef& def : primitive.inputs) {
    if (def.resource) result_names_.push_back(def.name);
  }
}

bool Trial::CanRun(const SessionOptions& options) const { return HasKernels(*node_, options); }

TensorMap Trial::Feeds(const Call& call) const {
  TensorMap feeds;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    for (size_t k = 0; k < call.inputs[i].size(); ++k) {
      const auto* parameter = node_->inputs[i][k].node->as<Parameter>();
      if (parameter != nullptr && !parameter->is_variable())
        feeds.Add(parameter->name, call.inputs[i][k]);
    }
  }
  return feeds;
}

Tensors Trial::Results(const TensorMap& outputs, const Session& session) const {
  Tensors results;
  for (const auto& [name, tensor] : outputs) results.push_back(std::get<Tensor>(tensor));
  for (const InputDef& def : node_->primitive->inputs) {
    if (def.resource) results.push_back(session.state()[FeedName(def, 0)]);
  }
  return results;
}

Tensors Trial::Run(const Call& call, const SessionOptions& options) const {
  const Session session(graph_, options);
  return Results(session.Run(Feeds(call)), session);
}

Tensors RunOracle(const Call& call, const std::string& tested_device) {
  constexpr int64_t kMostBytes = int64_t{96} << 20;
  const OriginalKernels originals;
  const Trial trial(call, Feeding::kStaticDims);
  SessionOptions options{
      .threads = 1, .fallback = false, .optimize = false, .memory_limit = kMostBytes};
  if (tested_device != kCpu && !trial.CanRun(options)) options.device = tested_device;
  return trial.Run(call, options);
}

Answer AskOracle(const Call& call, const std::string& tested_device) try {
  return {.results = RunOracle(call, tested_device)};
} catch (const Error& refusal) {
  if (refusal.kind() == ErrorKind::kInternal) throw;
  return {.refusal = refusal};
}

}  // namespace sporadic::kit
