#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>
#include <sporadic/io.h>

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "facts.h"
#include "module.h"
#include "shared_graph.h"
#include "tensors.h"

namespace sporadic::python {
namespace {

using NamedFacts = std::vector<std::pair<std::string, Facts>>;

Facts FactsOfParts(const AnyValue& value) { return FactsOf(PartsOf(value)); }

std::string StringOfBytes(nb::handle bytes) {
  const auto checked = nb::cast<nb::bytes>(bytes);
  return {checked.c_str(), checked.size()};
}

Attr ToAttr(nb::handle value, AttrType type) {
  switch (type) {
    case AttrType::kBool: return nb::cast<bool>(value);
    case AttrType::kInt: return nb::cast<int64_t>(value);
    case AttrType::kFloat: return nb::cast<double>(value);
    case AttrType::kString: return StringOfBytes(value);
    case AttrType::kInts: return nb::cast<std::vector<int64_t>>(value);
    case AttrType::kFloats: return nb::cast<std::vector<double>>(value);
    case AttrType::kBody: return nb::cast<HeldBody>(value).body;
    case AttrType::kStrings: break;
  }
  std::vector<std::string> strings;
  for (const nb::handle element : value) strings.push_back(StringOfBytes(element));
  return strings;
}

Attrs ToAttrs(const Primitive& primitive, const nb::dict& given) {
  Attrs attrs;
  for (const auto [key, value] : given) {
    const auto name = nb::cast<std::string>(key);
    const auto def = std::ranges::find(primitive.attrs, name, &AttrDef::name);
    // The library refuses an unknown name whatever its value, and suggests the nearest.
    attrs[name] = def == primitive.attrs.end() ? Attr() : ToAttr(value, def->type);
  }
  return attrs;
}

Facts AddInput(SharedGraph& self, const std::string& name, std::string_view layout,
               std::string_view dtype, const Dims& dims, std::string_view index_dtype) {
  const TensorSpec spec = Within(fmt::format("input {:?}", name), [&] {
    return TensorSpec{ParseLayout(layout), ParseDType(dtype),
                      dims ? Shape(*dims) : Shape::Unknown(), ParseDType(index_dtype)};
  });
  return self.Change([&](FuncGraph& graph) { return FactsOfParts(graph.Input(name, spec)); });
}

Facts AddConstant(SharedGraph& self, const std::string& name, nb::handle value) {
  const AnyTensor tensor = OrTypeError(BorrowTensor(value, "constant", name));
  return self.Change([&](FuncGraph& graph) { return FactsOfParts(graph.Constant(name, tensor)); });
}

Facts AddVariable(SharedGraph& self, const std::string& name, nb::handle value) {
  const AnyTensor tensor = OrTypeError(BorrowTensor(value, "variable", name));
  return self.Change([&](FuncGraph& graph) { return FactsOfParts(graph.Variable(name, tensor)); });
}

std::vector<Facts> AddCall(SharedGraph& self, std::string_view op,
                           const std::vector<std::vector<Address>>& inputs, const nb::dict& given,
                           const std::string& name, const std::string& device) {
  const PrimitivePtr primitive = FindPrimitive(op);
  const Attrs attrs = ToAttrs(*primitive, given);
  return self.Change([&](FuncGraph& graph) {
    std::vector<Argument> arguments;
    arguments.reserve(inputs.size());
    for (const auto& input : inputs) arguments.emplace_back(Resolve(graph, input));
    const CNode& node = graph.Apply(primitive, std::move(arguments), attrs, {name, device});
    std::vector<Facts> outputs(node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = FactsOf(node.list(i));
    return outputs;
  });
}

void AddGraphOutput(SharedGraph& self, const std::string& name, const std::vector<Address>& parts) {
  self.Change([&](FuncGraph& graph) { graph.Output(name, FromParts(Resolve(graph, parts))); });
}

template <bool kVariables>
NamedFacts ListParameters(const FuncGraph& graph) {
  NamedFacts listed;
  for (const AnfNode* node : graph.nodes()) {
    const auto* parameter = node->as<Parameter>();
    if (parameter == nullptr || parameter->is_variable() != kVariables) continue;
    listed.emplace_back(node->name, FactsOf(PartsOfNode(*node)));
  }
  return listed;
}

NamedFacts ListOutputs(const FuncGraph& graph) {
  NamedFacts outputs;
  for (const auto& [name, value] : graph.outputs()) outputs.emplace_back(name, FactsOfParts(value));
  return outputs;
}

std::unique_ptr<SharedGraph> LoadGraph(const std::filesystem::path& path, int64_t memory,
                                       int64_t nodes, int64_t json_depth, bool map) {
  return RunWithoutGil([&] {
    return std::make_unique<SharedGraph>(ReadGraph(path, {memory, nodes, json_depth, map}));
  });
}

void SaveGraph(const SharedGraph& self, const std::filesystem::path& path) {
  self.Read([&](const FuncGraph& graph) { WriteGraph(path, graph); });
}

nb::str PrintGraph(const SharedGraph& self) {
  return ToText(self.Read([](const FuncGraph& graph) { return ToString(graph); }));
}

}  // namespace

void DefineGraph(nb::module_& module) {
  nb::class_<SharedGraph>(module, "Graph")
      .def(nb::init())
      .def("add_input", AddInput, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("add_constant", AddConstant)
      .def("add_variable", AddVariable)
      .def("add_node", AddCall)
      .def("add_output", AddGraphOutput)
      .def("has",
           [](const SharedGraph& self, std::string_view name) {
             return self.Read([&](const FuncGraph& graph) { return graph.Find(name) != nullptr; });
           })
      .def("inputs", [](const SharedGraph& self) { return self.Read(ListParameters<false>); })
      .def("variables", [](const SharedGraph& self) { return self.Read(ListParameters<true>); })
      .def("outputs", [](const SharedGraph& self) { return self.Read(ListOutputs); })
      .def("save", SaveGraph)
      .def("text", PrintGraph);
  module.def("load_graph", LoadGraph);
}

}  // namespace sporadic::python
