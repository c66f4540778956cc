#include <sporadic/graph.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>

namespace sporadic {
namespace {

/// Bare, unless it could be mistaken for punctuation or disturb a terminal.
std::string Name(const std::string& name) {
  const std::string quoted = Quote(name);
  const bool is_plain =
      quoted.size() == name.size() + 2 && name.find_first_of(" ,:=(){}") == std::string::npos;
  return is_plain ? name : quoted;
}

std::string Reference(Value value) { return Name(ToString(value)); }

template <class Range, class Show>
std::string Group(const Range& items, bool is_list, Show show) {
  if (is_list) return fmt::format("[{}]", fmt::join(NamesOf(items, show), ", "));
  return items.empty() ? "none" : show(items[0]);
}

std::string ResultTypes(const CNode& node) {
  std::vector<std::string> types;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const OutputDef& def = node.primitive->outputs[i];
    const auto show = [](const Abstract& abstract) { return ToString(abstract); };
    const std::string type = Group(node.outputs[i], def.list, show);
    if (node.outputs.size() == 1 && !def.list) return type;
    types.push_back(def.name + ": " + type);
  }
  return fmt::format("({})", fmt::join(types, ", "));
}

std::string Placement(const CNode& node) {
  return node.device.empty() ? "" : " on " + Name(node.device);
}

std::string Call(const CNode& node) {
  std::vector<std::string> arguments;
  arguments.reserve(node.inputs.size() + node.attrs.size());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    arguments.push_back(Group(node.inputs[i], node.primitive->inputs[i].list, Reference));
  }
  for (const auto& [name, value] : node.attrs) {
    if (!std::holds_alternative<Body>(value)) arguments.push_back(name + "=" + ToString(value));
  }
  return fmt::format("{} = {}({}) -> {}{}", Name(node.name), node.primitive->name,
                     fmt::join(arguments, ", "), ResultTypes(node), Placement(node));
}

/// The line of a node that is not a call.
std::string Declaration(const AnfNode& node) {
  if (const auto* parameter = node.as<Parameter>()) {
    return fmt::format("{} {}: {}", parameter->is_variable() ? "variable" : "input",
                       Name(node.name), parameter->spec);
  }
  const AnyTensor& value = node.as<ValueNode>()->value;
  const auto* dense = std::get_if<Tensor>(&value);
  return fmt::format("constant {}: {}", Name(node.name),
                     dense != nullptr ? ToString(*dense) : ToString(SpecOf(value)));
}

std::string Result(const AnyValue& value) {
  if (const auto* dense = std::get_if<Value>(&value)) return Reference(*dense);
  return fmt::format("{}({})", LayoutOf(value),
                     fmt::join(NamesOf(PartsOf(value), Reference), ", "));
}

/// Graphviz reads backslash escapes and HTML entities in a label.
std::string DotLabel(std::string_view text) {
  std::string label = "label=\"";
  for (const char letter : text) {
    switch (letter) {
      case '\n': label += "\\n"; break;
      case '&': label += "&amp;"; break;
      case '"':
      case '\\': label += '\\'; [[fallthrough]];
      default: label += letter;
    }
  }
  return label + '"';
}

std::string DotEdge(std::string_view scope, Value from, std::string_view to,
                    const std::string& role) {
  const std::string part = ToString(from).substr(from.node->name.size());
  const bool adds_nothing = part.empty() || part == "." + role;
  const std::string label = adds_nothing ? role : part.substr(1) + " as " + role;
  return fmt::format("  {}n{} -> {} [{}];\n", scope, from.node->id, to, DotLabel(label));
}

/// The nodes of `graph`, and under each its bodies.
std::string Lines(const FuncGraph& graph, const std::string& indent) {
  std::string text;
  for (const auto& node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    text += indent + (call != nullptr ? Call(*call) : Declaration(*node)) + "\n";
    if (call == nullptr) continue;
    for (const auto& [name, body] : BodiesOf(*call)) {
      const auto results =
          NamesOf(body->outputs(), [](auto& named) { return Result(named.second); });
      text += fmt::format("{0}  {1}:\n{2}{0}    return {3}\n", indent, name,
                          Lines(*body, indent + "    "), fmt::join(results, ", "));
    }
  }
  return text;
}

/// The statements for `graph`, whose nodes' ids start with `scope`. A body is a cluster.
std::string DotStatements(const FuncGraph& graph, const std::string& scope) {
  std::string dot;
  for (const auto& node : graph.nodes()) {
    const std::string id = fmt::format("{}n{}", scope, node->id);
    const auto* call = node->as<CNode>();
    if (call == nullptr) {
      dot += fmt::format("  {} [{}];\n", id, DotLabel(Declaration(*node)));
      continue;
    }
    const std::string label = fmt::format("{} = {}\n{}{}", Name(call->name), call->primitive->name,
                                          ResultTypes(*call), Placement(*call));
    dot += fmt::format("  {} [shape=box, {}];\n", id, DotLabel(label));
    for (size_t i = 0; i < call->inputs.size(); ++i) {
      for (const Value from : call->inputs[i]) {
        dot += DotEdge(scope, from, id, call->primitive->inputs[i].name);
      }
    }
    for (size_t count = 0; const auto& [name, body] : BodiesOf(*call)) {
      const std::string inner = fmt::format("{}b{}", id, count++);
      dot += fmt::format("  subgraph cluster_{} {{\n  {};\n{}  }}\n", inner,
                         DotLabel(name + " of " + Name(call->name)), DotStatements(*body, inner));
      for (size_t i = 0; i < body->outputs().size(); ++i) {
        dot += fmt::format("  {}o{} -> {} [style=dashed];\n", inner, i, id);
      }
    }
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const auto& [name, value] = graph.outputs()[i];
    const std::string id = fmt::format("{}o{}", scope, i);
    const std::string label = scope.empty() ? "output " + Name(name) : fmt::format("result {}", i);
    dot += fmt::format("  {} [peripheries=2, {}];\n", id, DotLabel(label));
    const std::vector<Value> parts = PartsOf(value);
    for (size_t part = 0; part < parts.size(); ++part) {
      dot += DotEdge(scope, parts[part], id,
                     parts.size() == 1 ? "value" : PartNames(LayoutOf(value))[part]);
    }
  }
  return dot;
}

}  // namespace

std::string ToString(const FuncGraph& graph) {
  std::string text = Lines(graph, "");
  for (const auto& [name, value] : graph.outputs()) {
    text += fmt::format("output {} = {}\n", Name(name), Result(value));
  }
  return text;
}

std::string ToDot(const FuncGraph& graph) {
  return "digraph sporadic {\n" + DotStatements(graph, "") + "}\n";
}

}  // namespace sporadic
