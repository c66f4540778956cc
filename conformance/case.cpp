#include "case.h"

#include <sporadic/internal/message.h>

namespace sporadic {
namespace {

/// `Def` is an `InputDef` or an `OutputDef`.
template <class Def>
std::vector<Tensor> TensorsOf(const Json& named, const Def& def) {
  const Json& json = Member(named, def.name);
  return Within(def.name, [&] {
    if (!def.list) return std::vector{TensorFromJson(json)};
    std::vector<Tensor> list;
    for (const Json& element : AsArray(json, "the list")) list.push_back(TensorFromJson(element));
    return list;
  });
}

void ReadOutputs(const Json& json, const Primitive& primitive, Case& recorded) {
  std::vector<std::string> names = NamesOf(primitive.outputs, &OutputDef::name);
  for (size_t i = 0; i < primitive.inputs.size(); ++i) {
    const InputDef& def = primitive.inputs[i];
    if (!def.resource) continue;
    names.push_back(def.name);
    recorded.variables[i] =
        json.contains(def.name) ? TensorsOf(json, def)[0] : recorded.inputs[i][0];
  }
  ExpectKeys(json, names, "output");
  for (const OutputDef& def : primitive.outputs) recorded.outputs.push_back(TensorsOf(json, def));
}

}  // namespace

Case CaseFromJson(const Json& json, const Primitive& primitive) {
  ExpectKeys(json, {"name", "attrs", "inputs", "outputs", "error", "oracle", "check"});
  Case recorded;
  if (const Json* attrs = FindMember(json, "attrs"))
    recorded.attrs = AttrsFromJson(*attrs, primitive);
  const Json& inputs = Member(json, "inputs");
  Within("inputs", [&] {
    ExpectKeys(inputs, NamesOf(primitive.inputs, &InputDef::name), "input");
    for (const InputDef& def : primitive.inputs) {
      std::vector<Tensor>& tensors = recorded.inputs.emplace_back();
      if (!def.optional || inputs.contains(def.name)) tensors = TensorsOf(inputs, def);
    }
  });
  if (const Json* check = FindMember(json, "check")) {
    if (AsString(*check, "check") != "ordering")
      FailUnknown("check", AsString(*check, "check"), {"ordering"});
    if (primitive.name != "SparseMatrixOrderingAMD")
      Fail("{} gives no ordering to check", primitive.name);
    recorded.is_ordering = true;
  }
  if (json.contains("error") == json.contains("outputs"))
    Fail(R"(it needs either "outputs" or "error")");
  if (const Json* error = FindMember(json, "error")) {
    recorded.error = AsString(*error, "error");
  } else {
    Within("outputs", [&] { ReadOutputs(Member(json, "outputs"), primitive, recorded); });
  }
  return recorded;
}

}  // namespace sporadic
