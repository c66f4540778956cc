#include <sporadic/body.h>
#include <sporadic/internal/graph_copier.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>

#include <map>
#include <ranges>
#include <set>

namespace sporadic {
namespace {

/// How deeply bodies lie within this one. Each of those was checked when its node was added.
int DepthWithin(const FuncGraph& body, std::map<const FuncGraph*, int>& known) {
  if (const auto found = known.find(&body); found != known.end()) return found->second;
  int depth = 0;
  for (const AnfNode* node : body.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr) continue;
    for (const auto& [name, inner] : BodiesOf(*call)) {
      depth = std::max(depth, 1 + DepthWithin(*inner, known));
    }
  }
  return known[&body] = depth;
}

/// Makes a body of some nodes of another graph, at a cost that does not depend on the rest.
class Outliner {
 public:
  Closure Run(std::span<const Value> parameters, std::span<const Value> results,
              const std::function<bool(const AnfNode&)>& is_inside) && {
    const std::set<Value, InGraphOrder> given(parameters.begin(), parameters.end());
    std::set<Value, InGraphOrder> captured;
    for (std::vector<Value> pending(results.begin(), results.end()); !pending.empty();) {
      const Value value = pending.back();
      pending.pop_back();
      if (given.contains(value)) continue;
      if (value.node->as<Parameter>() != nullptr || !is_inside(*value.node)) {
        captured.insert(value);
      } else if (const auto* call = value.node->as<CNode>();
                 inside_.emplace(value.node->id, value.node).second && call != nullptr) {
        std::ranges::copy(call->inputs | std::views::join, std::back_inserter(pending));
      }
    }
    for (const auto& [id, node] : inside_) names_.insert(node->name);
    for (const Value value : parameters) AddInput(value);
    for (const Value value : captured) AddInput(value);
    for (const auto& [id, node] : inside_) Copy(*node);
    for (size_t i = 0; i < results.size(); ++i)
      body_.Output(std::to_string(i), copies_[results[i]]);
    return {std::make_shared<FuncGraph>(std::move(body_)), {captured.begin(), captured.end()}};
  }

 private:
  void AddInput(Value outer) {
    const auto is_taken = [&](const std::string& name) { return !names_.insert(name).second; };
    copies_.emplace(outer, body_.Input(UniqueName(ToString(outer), names_.size(), is_taken),
                                       outer.abstract().dtype, outer.abstract().shape));
  }

  void Copy(const AnfNode& old) {
    if (const auto* call = old.as<CNode>()) {
      std::vector<Argument> inputs = call->inputs;
      for (Value& value : inputs | std::views::join) value = copies_[value];
      body_.Apply(call->primitive, std::move(inputs), call->attrs, call->options());
    } else {
      body_.Constant(old.name, old.as<ValueNode>()->value);
    }
    for (size_t i = 0; i < old.outputs.size(); ++i) {
      for (const Value value : old.list(i)) {
        copies_.emplace(value, Value{body_.nodes().back(), i, value.element});
      }
    }
  }

  std::map<size_t, const AnfNode*> inside_;
  std::set<std::string> names_;
  std::map<Value, Value, InGraphOrder> copies_;
  FuncGraph body_;
};

}  // namespace

std::vector<std::pair<std::string, Body>> BodiesOf(const CNode& node) {
  std::vector<std::pair<std::string, Body>> bodies;
  for (const auto& [name, attr] : node.attrs) {
    if (const auto* body = std::get_if<Body>(&attr)) bodies.emplace_back(name, *body);
  }
  return bodies;
}

void CheckBody(const Body& body) {
  if (body == nullptr) Fail("it holds no graph");
  for (const AnfNode* node : body->nodes()) {
    if (const auto* call = node->as<CNode>(); call != nullptr && call->primitive->stateful) {
      Fail("{} is stateful, which no node of a body may be", Describe(*call));
    }
    const auto* input = node->as<Parameter>();
    if (input != nullptr && (input->is_variable() || input->spec.layout != Layout::kDense)) {
      Fail("{} is a variable or a sparse input; a body has only dense inputs", Quote(node->name));
    }
  }
  for (const auto& [name, value] : body->outputs()) {
    if (LayoutOf(value) != Layout::kDense) {
      Fail("the output {} is sparse; a body has only dense outputs", Quote(name));
    }
  }
  if (std::map<const FuncGraph*, int> known; DepthWithin(*body, known) >= kDeepestBody) {
    Fail(ErrorKind::kLimit, "bodies are nested more than {} deep", kDeepestBody);
  }
}

Body MakeBody(const FuncGraph& graph) {
  GraphCopier copier(graph);
  for (const AnfNode* node : graph.nodes()) copier.Copy(*node);
  return std::make_shared<FuncGraph>(copier.Finish());
}

Closure Outline(std::span<const Value> parameters, std::span<const Value> results,
                const std::function<bool(const AnfNode&)>& is_inside) {
  for (const std::span<const Value> values : {parameters, results}) {
    for (const Value value : values) value.abstract();  // It must be defined.
  }
  return Outliner().Run(parameters, results, is_inside);
}

BodyBuilder::BodyBuilder(FuncGraph& graph) : graph_(&graph), first_(graph.nodes().size()) {
  ++graph.open_bodies_;
}

BodyBuilder::~BodyBuilder() {
  graph_->Prune(first_, {});
  --graph_->open_bodies_;
}

Value BodyBuilder::Input(const std::string& stem, DType dtype, Shape shape) {
  auto node = std::make_unique<Parameter>();
  node->spec = {Layout::kDense, dtype, std::move(shape)};
  node->outputs = {AbstractParts(node->spec)};
  return parameters_.emplace_back(
      graph_->Append(std::move(node), graph_->GenerateName(stem)).output());
}

Closure BodyBuilder::Finish(std::span<const Value> results) const {
  for (const Value result : results) graph_->ExpectOwn(result, "a result of the body");
  return Outline(parameters_, results, [&](const AnfNode& node) {
    // Inference may need the value of a small constant. A large one would be saved twice.
    constexpr int64_t kMostCopiedElements = 64;
    const auto* constant = node.as<ValueNode>();
    const auto* dense = constant != nullptr ? std::get_if<Tensor>(&constant->value) : nullptr;
    return node.id >= first_ || (dense != nullptr && dense->size() <= kMostCopiedElements);
  });
}

}  // namespace sporadic
