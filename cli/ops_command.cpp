#include <sporadic/kernel.h>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "commands.h"
#include "declaration.h"

namespace sporadic::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class Def>
Json PortToJson(const Def& def) {
  Json port{{"name", def.name}, {"dtypes", Json::array()}, {"list", def.list}};
  for (DTypeSet set = def.type.allowed; set.size() > 0; set = set - set.first())
    port["dtypes"].push_back(ToString(set.first()));
  if (!def.type.variable.empty()) port["type_variable"] = def.type.variable;
  if (const auto& [group, kind, part] = def.member; !group.empty())
    port["group"] = {{"name", group}, {"layout", ToString(kind)}, {"part", part}};
  return port;
}

Json DeclarationToJson(PrimitivePtr primitive) {
  Json json{{"name", primitive->name},
            {"summary", primitive->summary},
            {"details", primitive->details},
            {"differences", primitive->differences},
            {"devices", DevicesOf(primitive)},
            {"stateful", primitive->stateful},
            {"differentiable", IsDifferentiable(*primitive)},
            {"composite", primitive->expand != nullptr},
            {"no_gradient", primitive->no_gradient},
            {"inputs", Json::array()},
            {"outputs", Json::array()},
            {"attrs", Json::array()}};
  for (const InputDef& def : primitive->inputs) {
    Json& input = json["inputs"].emplace_back(PortToJson(def));
    input["resource"] = def.resource;
    input["optional"] = def.optional;
    input["min_rank"] = def.rank.min;
    if (def.rank.max != RankRange().max) input["max_rank"] = def.rank.max;
  }
  for (const OutputDef& def : primitive->outputs) json["outputs"].push_back(PortToJson(def));
  for (const AttrDef& def : primitive->attrs) {
    Json& attr =
        json["attrs"].emplace_back(Json{{"name", def.name},
                                        {"type", ToString(def.type)},
                                        {"required", !def.default_value && !def.optional}});
    const auto set_default = [&]<class T>(const T& value) {
      if constexpr (!std::is_same_v<T, Body>) attr["default"] = value;
    };
    if (def.default_value) std::visit(set_default, *def.default_value);
  }
  return json;
}

}  // namespace

int Ops(const Arguments& arguments) {
  const std::vector<PrimitivePtr> primitives =
      arguments.op.empty() ? AllPrimitives() : std::vector{FindPrimitive(arguments.op)};
  if (arguments.json) {
    Json all = Json::array();
    for (const PrimitivePtr primitive : primitives) all.push_back(DeclarationToJson(primitive));
    fmt::print("{}\n", all.dump(2));
  } else if (arguments.markdown) {
    fmt::print("{}", ReferencePage(primitives));
  } else if (!arguments.op.empty()) {
    fmt::print("{}", DeclarationText(primitives[0]));
  } else {
    size_t width = 0;
    for (const PrimitivePtr primitive : primitives) width = std::max(width, primitive->name.size());
    for (const PrimitivePtr primitive : primitives)
      fmt::print("{:<{}}  {}\n", primitive->name, width, primitive->summary);
  }
  return 0;
}

}  // namespace sporadic::cli
