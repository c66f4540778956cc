#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>
#include <sporadic/ir.h>

namespace sporadic {

FuncGraph& Value::graph() const {
  if (!defined()) Fail("the value is undefined");
  return *node->graph_;
}

const Abstract& Value::abstract() const {
  if (!defined()) Fail("the value is undefined");
  if (output >= node->outputs.size() || element >= node->outputs[output].size()) {
    Fail("{} has no output {} with an element {}", Quote(node->name), output, element);
  }
  return node->outputs[output][element];
}

Value AnfNode::output(size_t index) const {
  if (index >= outputs.size()) Fail("{} has no output {}", Quote(name), index);
  return {.node = this, .output = index};
}

std::vector<Value> AnfNode::list(size_t index) const {
  const Value first = output(index);
  std::vector<Value> elements(outputs[index].size(), first);
  for (size_t i = 0; i < elements.size(); ++i) elements[i].element = i;
  return elements;
}

std::string ToString(Value value) {
  if (!value.defined()) return "undefined";
  value.abstract();
  const AnfNode& node = *value.node;
  const bool is_list = IsList(node, value.output);
  if (node.outputs.size() == 1 && !is_list) return node.name;
  const std::string reference = node.name + "." + OutputNames(node).at(value.output);
  return is_list ? fmt::format("{}[{}]", reference, value.element) : reference;
}

std::string Describe(std::string_view node_name, const Primitive& primitive) {
  return fmt::format("node {} ({})", Quote(node_name), primitive.name);
}

std::string Describe(const CNode& node) {
  if (node.origin.whole.empty()) return Describe(node.name, *node.primitive);
  return fmt::format("{}: in its step {}", node.origin.whole, node.primitive->name);
}

bool MayBeEqual(const Shape& a, const Shape& b) {
  const auto may_be_equal = [](int64_t x, int64_t y) {
    return x == y || x == kUnknown || y == kUnknown;
  };
  return !a.has_rank() || !b.has_rank() || std::ranges::equal(a, b, may_be_equal);
}

std::string UniqueName(std::string hint, size_t first_number,
                       const std::function<bool(const std::string&)>& is_taken) {
  std::erase(hint, ']');
  std::ranges::replace_if(hint, [](char letter) { return letter == '.' || letter == '['; }, '_');
  std::string name = hint;
  for (size_t number = first_number; is_taken(name); ++number) {
    name = fmt::format("{}_{}", hint, number);
  }
  return name;
}

std::vector<std::string> OutputNames(const AnfNode& node) {
  if (const auto* parameter = node.as<Parameter>()) return PartNames(parameter->spec.layout);
  if (const auto* constant = node.as<ValueNode>()) return PartNames(LayoutOf(constant->value));
  return NamesOf(node.as<CNode>()->primitive->outputs, &OutputDef::name);
}

bool IsList(const AnfNode& node, size_t output) {
  const auto* call = node.as<CNode>();
  return call != nullptr && call->primitive->outputs.at(output).list;
}

bool IsVariable(Value value) {
  const auto* parameter = value.node->as<Parameter>();
  return parameter != nullptr && parameter->is_variable();
}

}  // namespace sporadic
