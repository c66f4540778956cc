#include <sporadic/internal/graph_copier.h>

#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>

#include <functional>

namespace sporadic {

std::vector<Argument> GraphCopier::InputsOf(const CNode& old) const {
  std::vector<Argument> inputs = old.inputs;
  for (Argument& argument : inputs) {
    for (Value& value : argument) value = (*this)(value);
  }
  return inputs;
}

const AnfNode& GraphCopier::Copy(const AnfNode& old) {
  if (const auto* call = old.as<CNode>()) {
    target_.Apply(call->primitive, InputsOf(*call), call->attrs, call->options());
  } else if (const auto* constant = old.as<ValueNode>()) {
    target_.Constant(old.name, constant->value);
  } else if (const auto& initial_value = old.as<Parameter>()->initial_value) {
    target_.Variable(old.name, *initial_value);
  } else {
    target_.Input(old.name, old.as<Parameter>()->spec);
  }
  const AnfNode& copy = *target_.nodes().back();
  Replace(old, copy);
  return copy;
}

void GraphCopier::CopyToDevice(const CNode& old, std::string device) {
  Replace(old, target_.Apply(old.primitive, InputsOf(old), old.attrs,
                             {old.name, std::move(device), old.origin}));
}

void GraphCopier::Replace(const AnfNode& old, const AnfNode& replacement) {
  auto& outputs = values_[old.id];
  outputs.resize(old.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = replacement.list(i);
}

void GraphCopier::Replace(Value old, Value replacement) {
  auto& outputs = values_[old.node->id];
  outputs.resize(old.node->outputs.size());
  outputs[old.output].resize(old.node->outputs[old.output].size());
  outputs[old.output][old.element] = replacement;
}

std::string GraphCopier::FreshName(std::string hint) const {
  return UniqueName(std::move(hint), target_.nodes().size(), [&](const std::string& name) {
    return source_->Find(name) != nullptr || target_.Find(name) != nullptr;
  });
}

FuncGraph GraphCopier::Finish() {
  for (const auto& [name, value] : source_->outputs()) {
    target_.Output(name, MapParts(value, std::cref(*this)));
  }
  return std::move(target_);
}

}  // namespace sporadic
