#include <sporadic/internal/chains.h>

#include <sporadic/body.h>
#include <sporadic/internal/elementwise.h>
#include <sporadic/ops.h>

#include <algorithm>

namespace sporadic {
namespace {

bool IsStep(const Match& result) {
  const CNode* const node = result.node();
  if (node == nullptr) return false;
  if (FindElementwise(node->primitive) == nullptr) return false;
  const DType dtype = result.dtype();
  return kChainData.allowed.contains(dtype) && result[0].dtype() == dtype;
}

bool IsProduct(const Match& result) {
  return result.Of(kPrimMatMul) || result.Of(kPrimCSRMM) || result.Of(kPrimSparseTensorDenseMatmul);
}

/// Whether a step is seen to stretch this input, whose own steps a chain would then repeat.
bool IsStretched(const Shape& input, const Shape& result) {
  if (!result.has_rank()) return false;
  const auto is_kept = [](int64_t from, int64_t to) { return from != 1 || to == 1; };
  return !std::ranges::equal(input, result, is_kept);
}

void InferChain(InferContext& context) {
  Shape shape = context.input(0).shape;
  for (const Operand& operand : context.list(1)) {
    shape = BroadcastShapes(shape, "the result so far", operand.shape, operand.name);
  }
  context.AddOutput(0, std::move(shape));
}

const Primitive& FusedElementwise() {
  static const Primitive definition = WithChain({.name = "Elementwise",
                                                 .summary = "A chain of elementwise operators.",
                                                 .inputs = {{"x", kChainData}},
                                                 .outputs = {{"y", kChainData}},
                                                 .infer = InferChain});
  return definition;
}

}  // namespace

constinit const PrimitivePtr kPrimFusedElementwise(FusedElementwise);

std::vector<Link> TraceChain(Match last) {
  std::vector<Link> chain;
  while (chain.size() < kLongestChain && IsStep(last)) {
    const auto continues = [&](size_t position) {
      const Match input = last[position].Used(1);
      return input && input.node() != nullptr && !IsStretched(input.shape(), last.shape());
    };
    const auto is_fusible = [&](size_t position) {
      return continues(position) && (IsStep(last[position]) || IsProduct(last[position]));
    };
    const size_t position =
        is_fusible(0) || (continues(0) && !is_fusible(1)) || !continues(1) ? 0 : 1;
    chain.insert(chain.begin(), {last, position});
    if (!continues(position)) break;
    last = last[position];
  }
  return chain;
}

bool IsBias(const Match& operand, const Shape& result) {
  if (!operand) return true;
  const Shape& shape = operand.shape();
  if (!shape.is_known() || shape.rank() > result.rank()) return false;
  if (shape.rank() == 0) return true;
  const int64_t last = shape[shape.rank() - 1];
  return std::all_of(shape.begin(), shape.end() - 1, [](int64_t dim) { return dim == 1; }) &&
         (last == 1 || last == result[result.rank() - 1]);
}

Primitive WithChain(Primitive start) {
  start.name = "Fused" + start.name;
  start.gradient = nullptr;
  start.inputs.push_back({.name = "operands", .type = kChainData, .list = true});
  start.attrs.push_back({.name = "chain", .type = AttrType::kBody, .optional = true});
  return start;
}

Value AddWithChain(PrimitivePtr fused, std::vector<Argument> inputs, Attrs attrs,
                   std::span<const Link> chain) {
  FuncGraph& graph = inputs[0][0].graph();
  Argument& operands = inputs.emplace_back();
  if (!chain.empty()) {
    const auto is_step = [&](const AnfNode& node) {
      return std::ranges::any_of(chain,
                                 [&](const Link& link) { return link.result.node() == &node; });
    };
    Closure closure = Outline(std::array{chain.front().before().value()},
                              std::array{chain.back().result.value()}, is_step);
    attrs["chain"] = closure.body;
    operands = std::move(closure.captured);
  }
  return graph.Apply(fused, std::move(inputs), std::move(attrs)).output();
}

std::vector<ChainStep> StepsOf(const CNode& node) {
  const auto attr = node.attrs.find("chain");
  if (attr == node.attrs.end()) return {};
  const FuncGraph& body = *std::get<Body>(attr->second);
  std::vector<ChainStep> steps;
  const AnfNode* before = body.nodes().front();
  for (const AnfNode* any : body.nodes()) {
    const auto* call = any->as<CNode>();
    if (call == nullptr) continue;
    ChainStep& step = steps.emplace_back(
        ChainStep{FunctionOf(*call, FindElementwise(call->primitive)->function)});
    if (call->inputs.size() == 2) {
      step.is_operand_first = call->inputs[0][0].node != before;
      step.operand = call->inputs[step.is_operand_first ? 0 : 1][0].node->id;
    }
    before = call;
  }
  return steps;
}

}  // namespace sporadic
