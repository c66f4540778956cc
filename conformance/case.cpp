#include "case.h"

#include <sporadic/internal/message.h>

#include "judges/ordering.h"

namespace sporadic::kit {
namespace {

/// `Def` is an `InputDef` or an `OutputDef`.
template <class Def>
Tensors TensorsOf(const Json& named, const Def& def) {
  const Json& json = Member(named, def.name);
  return Within(def.name, [&] {
    if (!def.list) return std::vector{TensorFromJson(json)};
    Tensors list;
    for (const Json& element : AsArray(json, "the list")) list.push_back(TensorFromJson(element));
    return list;
  });
}

/// The place of the string `json` among the `known` ones.
size_t ChoiceOf(const Json& json, std::string_view what, const std::vector<std::string>& known) {
  return PlaceAmong(what, AsString(json, what), known);
}

void ReadOutputs(const Json& json, Case& recorded) {
  const Primitive& primitive = *recorded.call.primitive;
  std::vector<std::string> names = NamesOf(primitive.outputs, &OutputDef::name);
  for (size_t i = 0; i < primitive.inputs.size(); ++i) {
    const InputDef& def = primitive.inputs[i];
    if (!def.resource) continue;
    names.push_back(def.name);
    recorded.variables.push_back(json.contains(def.name) ? TensorsOf(json, def)[0]
                                                         : recorded.call.inputs[i][0]);
  }
  ExpectKeys(json, names, "output");
  for (const OutputDef& def : primitive.outputs) recorded.outputs.push_back(TensorsOf(json, def));
}

void ReadError(const Json& json, Case& recorded) {
  recorded.error = AsString(Member(json, "error"), "error");
  const Json* at_fault = FindMember(json, "at_fault");
  if (at_fault == nullptr) return;
  std::vector<std::string> known = NamesOf(recorded.call.primitive->inputs, &InputDef::name);
  for (const AttrDef& def : recorded.call.primitive->attrs) known.push_back(def.name);
  for (const Json& name : AsArray(*at_fault, "at_fault"))
    recorded.at_fault.push_back(known[ChoiceOf(name, "input or attribute", known)]);
}

}  // namespace

Case CaseFromJson(const Json& json, PrimitivePtr primitive) {
  ExpectKeys(
      json, {"name", "attrs", "inputs", "outputs", "error", "at_fault", "oracle", "check", "draw"});
  Case read{{primitive}};
  if (const Json* attrs = FindMember(json, "attrs"))
    read.call.attrs = AttrsFromJson(*attrs, *primitive);
  const Json& inputs = Member(json, "inputs");
  Within("inputs", [&] {
    ExpectKeys(inputs, NamesOf(primitive->inputs, &InputDef::name), "input");
    for (const InputDef& def : primitive->inputs) {
      Tensors& tensors = read.call.inputs.emplace_back();
      if (!def.optional || inputs.contains(def.name)) tensors = TensorsOf(inputs, def);
    }
  });
  if (const Json* check = FindMember(json, "check"))
    read.check =
        static_cast<Check>(1 + ChoiceOf(*check, "check", {"ordering", "agreement", "gradient"}));
  if (read.check == Check::kOrdering && !GivesOrdering(read.call))
    Fail("{} gives no ordering to check", primitive->name);

  if (read.check == Check::kAgreement || read.check == Check::kGradient) {
    if (json.contains("outputs") || json.contains("error"))
      Fail(R"(its "check" takes neither "outputs" nor "error")");
    if (const Json* draw = FindMember(json, "draw"))
      read.draw = Within("draw", [&] { return RecipeFromJson(*draw); });
  } else if (json.contains("draw")) {
    Fail(R"("draw" needs the "check" "agreement" or "gradient")");
  } else if (json.contains("error") == json.contains("outputs")) {
    Fail(R"(it needs either "outputs" or "error")");
  } else if (json.contains("error")) {
    ReadError(json, read);
  } else {
    Within("outputs", [&] { ReadOutputs(Member(json, "outputs"), read); });
  }
  return read;
}

Json InputsToJson(const Call& call) {
  Json inputs = Json::object();
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const InputDef& def = call.primitive->inputs[i];
    Json list = Json::array();
    for (const Tensor& tensor : call.inputs[i]) list.push_back(ParseJson(ToJson(tensor)));
    if (def.list || !list.empty()) inputs[def.name] = def.list ? list : list[0];
  }
  return inputs;
}

Json RecipeToJson(const Recipe& recipe) {
  Json json{{"seed", recipe.seed}, {"values", kValuesNames[static_cast<size_t>(recipe.values)]}};
  if (!recipe.sizes.empty()) json["sizes"] = recipe.sizes;
  for (const DType dtype : recipe.dtypes) json["dtypes"].push_back(ToString(dtype));
  if (recipe.floats) json["floats"] = ToString(*recipe.floats);
  if (recipe.spoiled) json["spoiled"] = true;
  if (recipe.even) json["even"] = true;
  return json;
}

Recipe RecipeFromJson(const Json& json) {
  constexpr int64_t kLargestSize = int64_t{1} << 40;
  ExpectKeys(json, {"seed", "values", "sizes", "dtypes", "floats", "spoiled", "even"});
  Recipe recipe{.seed = static_cast<uint64_t>(AsInteger(Member(json, "seed"), "seed"))};
  recipe.values = static_cast<Values>(
      ChoiceOf(Member(json, "values"), "values", {kValuesNames.begin(), kValuesNames.end()}));
  const Json sizes = json.value("sizes", Json::array());
  for (const Json& size : AsArray(sizes, "sizes")) {
    recipe.sizes.push_back(AsInteger(size, "a size"));
    if (recipe.sizes.back() < 0 || recipe.sizes.back() > kLargestSize)
      Fail("a size is {}; expected 0 to {}", recipe.sizes.back(), kLargestSize);
  }
  const Json dtypes = json.value("dtypes", Json::array());
  for (const Json& dtype : AsArray(dtypes, "dtypes"))
    recipe.dtypes.push_back(ParseDType(AsString(dtype, "a dtype")));
  if (const Json* floats = FindMember(json, "floats"))
    recipe.floats = ParseDType(AsString(*floats, "floats"));
  recipe.even = json.value("even", Json()) == true;
  recipe.spoiled = json.value("spoiled", Json()) == true;
  return recipe;
}

}  // namespace sporadic::kit
