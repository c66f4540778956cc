#include <sporadic/graph.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>

#include <algorithm>
#include <ranges>

namespace sporadic {
namespace {

void CheckName(std::string_view name) {
  if (name.empty()) Fail("a name cannot be empty");
  if (name.find_first_of(".[]") != std::string_view::npos) {
    Fail("the name {} holds '.', '[' or ']', which references use", Quote(name));
  }
}

AnyValue ValueOf(const AnfNode& node, Layout layout) {
  return FromParts(layout, PartsOfNode(node));
}

/// The parts of a tensor that the graph keeps, and so must own.
std::vector<Tensor> OwnedParts(const AnyTensor& tensor) {
  const TensorSpec spec = SpecOf(tensor);
  std::vector<Tensor> parts = CheckedParts(tensor, spec.layout, AbstractParts(spec));
  for (Tensor& part : parts) {
    if (part.is_borrowed()) part = part.Clone();
  }
  return parts;
}

}  // namespace

FuncGraph& FuncGraph::operator=(FuncGraph&& other) noexcept {
  owned_.swap(other.owned_);
  nodes_.swap(other.nodes_);
  nodes_by_name_.swap(other.nodes_by_name_);
  outputs_.swap(other.outputs_);
  outputs_by_name_.swap(other.outputs_by_name_);
  std::swap(open_bodies_, other.open_bodies_);
  for (const auto& node : owned_) node->graph_ = this;
  for (const auto& node : other.owned_) node->graph_ = &other;
  return *this;
}

const AnfNode& FuncGraph::Append(std::unique_ptr<AnfNode> node, std::string name) {
  CheckName(name);
  if (Find(name) != nullptr) Fail("the name {} is used twice", Quote(name));
  node->name = std::move(name);
  node->id = nodes_.size();
  node->graph_ = this;
  const AnfNode& added = *node;
  owned_.push_back(std::move(node));
  nodes_.push_back(&added);
  nodes_by_name_.emplace(added.name, &added);
  return added;
}

void FuncGraph::Prune(size_t first, std::span<const Value> kept) {
  // If nothing is kept this allocates nothing, so a destructor may call it.
  std::vector<bool> is_kept(kept.empty() ? 0 : nodes_.size());
  const auto is_dropped = [&](const auto& node) { return kept.empty() || !is_kept[node->id]; };
  for (const Value value : kept) is_kept[value.node->id] = true;
  for (size_t id = nodes_.size(); id-- > first;) {
    if (is_dropped(nodes_[id])) {
      nodes_by_name_.erase(nodes_[id]->name);
    } else if (const auto* call = nodes_[id]->as<CNode>()) {
      for (const Value value : call->inputs | std::views::join) is_kept[value.node->id] = true;
    }
  }
  const auto added = owned_.begin() + static_cast<ptrdiff_t>(first);
  owned_.erase(std::remove_if(added, owned_.end(), is_dropped), owned_.end());
  nodes_.resize(owned_.size());
  for (size_t id = first; id < owned_.size(); ++id) {
    owned_[id]->id = id;
    nodes_[id] = owned_[id].get();
  }
}

void FuncGraph::ForgetInitialValues() {
  for (const auto& node : owned_) {
    auto* const parameter = dynamic_cast<Parameter*>(node.get());
    if (parameter != nullptr && parameter->is_variable()) parameter->initial_value = Tensor();
  }
}

std::string FuncGraph::GenerateName(std::string_view stem) const {
  for (size_t number = nodes_.size();; ++number) {
    std::string name = fmt::format("{}_{}", stem, number);
    if (Find(name) == nullptr) return name;
  }
}

void FuncGraph::ExpectOwn(Value value, std::string_view role) const {
  if (!value.defined()) Fail("{} is undefined", role);
  if (&value.graph() != this) Fail("{} belongs to another graph", role);
  value.abstract();
}

void FuncGraph::ExpectNoOpenBody(std::string_view kind, std::string_view name) const {
  if (open_bodies_ > 0) Fail("{} {} cannot be added within a body", kind, Quote(name));
}

Value FuncGraph::Input(std::string name, DType dtype, Shape shape) {
  return std::get<Value>(Input(std::move(name), {Layout::kDense, dtype, std::move(shape)}));
}

CooValue FuncGraph::CooInput(std::string name, DType dtype, Shape shape) {
  return std::get<CooValue>(Input(std::move(name), {Layout::kCoo, dtype, std::move(shape)}));
}

CsrValue FuncGraph::CsrInput(std::string name, DType dtype, Shape shape, DType index_dtype) {
  return std::get<CsrValue>(
      Input(std::move(name), {Layout::kCsr, dtype, std::move(shape), index_dtype}));
}

AnyValue FuncGraph::Input(std::string name, TensorSpec spec) {
  ExpectNoOpenBody("input", name);
  auto node = std::make_unique<Parameter>();
  for (Abstract& part : Within("input " + Quote(name), [&] { return AbstractParts(spec); })) {
    node->outputs.push_back({std::move(part)});
  }
  node->spec = spec;
  return ValueOf(Append(std::move(node), std::move(name)), spec.layout);
}

Value FuncGraph::Constant(std::string name, Tensor value) {
  return std::get<Value>(Constant(std::move(name), AnyTensor(std::move(value))));
}

CooValue FuncGraph::Constant(std::string name, CooTensor value) {
  return std::get<CooValue>(Constant(std::move(name), AnyTensor(std::move(value))));
}

CsrValue FuncGraph::Constant(std::string name, CsrTensor value) {
  return std::get<CsrValue>(Constant(std::move(name), AnyTensor(std::move(value))));
}

AnyValue FuncGraph::Constant(std::string name, const AnyTensor& value) {
  if (name.empty()) name = GenerateName("constant");
  const auto parts = Within("constant " + Quote(name), [&] { return OwnedParts(value); });
  auto node = std::make_unique<ValueNode>();
  node->value = FromParts(LayoutOf(value), parts);
  for (const Tensor& part : parts) {
    node->outputs.push_back(
        {Abstract{.dtype = part.dtype(), .shape = part.shape(), .value = part}});
  }
  return ValueOf(Append(std::move(node), std::move(name)), LayoutOf(value));
}

Value FuncGraph::Variable(std::string name, Tensor initial_value) {
  return std::get<Value>(Variable(std::move(name), AnyTensor(std::move(initial_value))));
}

AnyValue FuncGraph::Variable(std::string name, const AnyTensor& initial_value) {
  ExpectNoOpenBody("variable", name);
  const auto parts = Within("variable " + Quote(name), [&] { return OwnedParts(initial_value); });
  auto node = std::make_unique<Parameter>();
  node->spec = SpecOf(initial_value);
  node->initial_value = FromParts(node->spec.layout, parts);
  for (Abstract& part : AbstractParts(node->spec)) node->outputs.push_back({std::move(part)});
  return ValueOf(Append(std::move(node), std::move(name)), LayoutOf(initial_value));
}

std::vector<std::vector<Abstract>> FuncGraph::Arrange(const Primitive& primitive,
                                                      std::vector<Argument>& inputs) const {
  const std::vector<InputDef>& defs = primitive.inputs;
  while (inputs.size() < defs.size() && defs[inputs.size()].optional) inputs.emplace_back();
  if (inputs.size() != defs.size()) Fail("got {} inputs; expected {}", inputs.size(), defs.size());
  std::vector<std::vector<Abstract>> abstracts(defs.size());
  for (size_t i = 0; i < defs.size(); ++i) {
    if (defs[i].optional && inputs[i].size() == 1 && !inputs[i][0].defined()) inputs[i].clear();
    if (defs[i].optional && inputs[i].empty()) continue;
    if (!defs[i].list && inputs[i].size() != 1) Fail("{} takes one tensor", defs[i].name);
    for (const Value value : inputs[i]) {
      ExpectOwn(value, defs[i].name);
      if (defs[i].resource && (!IsVariable(value) || value.node->outputs.size() != 1)) {
        Fail("{} must name a dense variable, which {} is not", defs[i].name,
             Quote(ToString(value)));
      }
      abstracts[i].push_back(value.abstract());
    }
  }
  return abstracts;
}

const CNode& FuncGraph::Apply(PrimitivePtr primitive, std::vector<Argument> inputs, Attrs attrs,
                              NodeOptions options) {
  if (options.name.empty()) options.name = GenerateName(primitive->name);
  auto node = std::make_unique<CNode>(primitive);
  node->name = options.name;
  node->device = std::move(options.device);
  node->origin = std::move(options.origin);
  Within([&] { return IsExpanding() ? "in its step " + primitive->name : Describe(*node); },
         [&] {
           if (primitive->stateful && open_bodies_ > 0) Fail("a body cannot have a stateful node");
           auto abstracts = Arrange(*primitive, inputs);
           node->attrs = CompleteAttrs(*primitive, std::move(attrs));
           node->outputs =
               std::move(Inference(*primitive, node->attrs, std::move(abstracts)).Run());
         });
  node->inputs = std::move(inputs);
  return static_cast<const CNode&>(Append(std::move(node), std::move(options.name)));
}

void FuncGraph::Output(std::string name, AnyValue value) {
  CheckName(name);
  ExpectNoOpenBody("output", name);
  if (outputs_by_name_.contains(name)) Fail("the output name {} is used twice", Quote(name));
  const std::vector<Value> parts = PartsOf(value);
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string& part = PartNames(LayoutOf(value))[i];
    const std::string role =
        "output " + Quote(part.empty() ? name : fmt::format("{}.{}", name, part));
    ExpectOwn(parts[i], role);
    const Abstract& given = parts[i].abstract();
    if (!part.empty() && part != "values" && !dtypes::kIndex.contains(given.dtype)) {
      Fail("{} is {}; expected {}", role, given.dtype, dtypes::kIndex);
    }
  }
  outputs_.emplace_back(name, value);
  outputs_by_name_.emplace(std::move(name), outputs_.size() - 1);
}

std::vector<const Parameter*> FuncGraph::inputs() const {
  std::vector<const Parameter*> found;
  for (const auto& node : nodes_) {
    const auto* parameter = node->as<Parameter>();
    if (parameter != nullptr && !parameter->is_variable()) found.push_back(parameter);
  }
  return found;
}

const Parameter& FuncGraph::input(std::string_view name) const {
  const AnfNode* node = Find(name);
  const Parameter* parameter = node != nullptr ? node->as<Parameter>() : nullptr;
  if (parameter == nullptr || parameter->is_variable()) {
    FailUnknown("input", name, NamesOf(inputs(), &Parameter::name));
  }
  return *parameter;
}

const AnyValue& FuncGraph::output(std::string_view name) const {
  const auto found = outputs_by_name_.find(std::string(name));
  if (found == outputs_by_name_.end()) {
    FailUnknown("output", name, NamesOf(outputs_, &NamedValue::first));
  }
  return outputs_[found->second].second;
}

const AnfNode* FuncGraph::Find(std::string_view name) const {
  const auto found = nodes_by_name_.find(name);
  return found == nodes_by_name_.end() ? nullptr : found->second;
}

}  // namespace sporadic
