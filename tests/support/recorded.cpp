#include "support/recorded.h"

#include <nlohmann/json.hpp>

namespace sporadic::test {
namespace {

using Json = nlohmann::ordered_json;

Body ParseBody(const Json& body) {
  Json graph{{"version", 1}, {"nodes", body["nodes"]}, {"inputs", Json::object()}};
  graph["constants"] = body.value("constants", Json::object());
  for (Json input : body["inputs"]) {
    const std::string name = input["name"];
    input.erase("name");
    graph["inputs"][name] = input;
  }
  Json& outputs = graph["outputs"] = Json::object();
  for (const Json& output : body["outputs"])
    outputs.emplace(std::to_string(outputs.size()), Json(output));
  return std::make_shared<FuncGraph>(ParseGraph(graph.dump()));
}

Attr ParseAttr(const Json& json, AttrType type) {
  switch (type) {
    case AttrType::kBool: return json.get<bool>();
    case AttrType::kInt: return json.get<int64_t>();
    case AttrType::kFloat: return json.get<double>();
    case AttrType::kString: return json.get<std::string>();
    case AttrType::kInts: return json.get<std::vector<int64_t>>();
    case AttrType::kFloats: return json.get<std::vector<double>>();
    case AttrType::kBody: return ParseBody(json);
    default: return json.get<std::vector<std::string>>();
  }
}

}  // namespace

std::vector<RecordedCall> ValidCalls(PrimitivePtr primitive, const std::string& folder) {
  const Json file = Json::parse(ReadFile(SourcePath(folder) / (primitive->name + ".json")));
  const ScratchFolder scratch;
  std::vector<RecordedCall> calls;
  for (const Json& json : file["cases"]) {
    if (json.contains("error")) continue;
    RecordedCall& call = calls.emplace_back();
    call.name = json["name"];
    for (const AttrDef& def : primitive->attrs) {
      if (json.contains("attrs") && json["attrs"].contains(def.name))
        call.attrs.emplace(def.name, ParseAttr(json["attrs"][def.name], def.type));
    }
    for (const InputDef& def : primitive->inputs) {
      std::vector<Tensor>& tensors = call.inputs.emplace_back();
      if (!json["inputs"].contains(def.name)) continue;
      const Json& given = json["inputs"][def.name];
      for (const Json& element : def.list ? given : Json::array({given}))
        tensors.push_back(std::get<Tensor>(ReadTensor(scratch.Write("x.json", element.dump()))));
    }
  }
  return calls;
}

CallGraph::CallGraph(PrimitivePtr primitive, const RecordedCall& call,
                     const std::function<Given(size_t)>& given) {
  std::vector<Argument> arguments(call.inputs.size());
  for (size_t index = 0; index < arguments.size(); ++index) {
    const InputDef& def = primitive->inputs[index];
    const Given how = given(index);
    for (const Tensor& tensor : call.inputs[index]) {
      const std::string name = def.name + "_" + std::to_string(arguments[index].size());
      if (def.resource || how == Given::kConstant) {
        arguments[index].push_back(def.resource ? graph.Variable(name, tensor)
                                                : graph.Constant(name, tensor));
        continue;
      }
      const Shape shape = how == Given::kInputOfItsShape ? tensor.shape() : Shape::Unknown();
      arguments[index].push_back(graph.Input(name, tensor.dtype(), shape));
      feeds.Add(name, tensor);
    }
  }
  const CNode& node = graph.Apply(primitive, arguments, call.attrs, {.name = "n"});
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    for (const Value value : node.list(index))
      graph.Output("y" + std::to_string(graph.outputs().size()), value);
  }
}

bool AreIdentical(const TensorMap& a, const TensorMap& b) {
  const auto tensor = [](const TensorMap::Entry& entry) { return std::get<Tensor>(entry.second); };
  return std::ranges::equal(a, b, Identical, tensor, tensor);
}

}  // namespace sporadic::test
