#include <sporadic/kernel.h>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "commands.h"

namespace sporadic::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class Def>
Json PortToJson(const Def& def) {
  Json port{{"name", def.name}, {"dtypes", Json::array()}, {"list", def.list}};
  for (DTypeSet set = def.type.allowed; set.size() > 0; set = set - set.first())
    port["dtypes"].push_back(ToString(set.first()));
  if (!def.type.variable.empty()) port["type_variable"] = def.type.variable;
  return port;
}

Json DeclarationToJson(PrimitivePtr primitive) {
  Json json{{"name", primitive->name},         {"summary", primitive->summary},
            {"devices", DevicesOf(primitive)}, {"stateful", primitive->stateful},
            {"inputs", Json::array()},         {"outputs", Json::array()},
            {"attrs", Json::array()}};
  for (const InputDef& def : primitive->inputs) {
    Json& input = json["inputs"].emplace_back(PortToJson(def));
    input["resource"] = def.resource;
    input["min_rank"] = def.rank.min;
    if (def.rank.max != RankRange().max) input["max_rank"] = def.rank.max;
  }
  for (const OutputDef& def : primitive->outputs) json["outputs"].push_back(PortToJson(def));
  for (const AttrDef& def : primitive->attrs) {
    Json& attr =
        json["attrs"].emplace_back(Json{{"name", def.name},
                                        {"type", ToString(def.type)},
                                        {"required", !def.default_value && !def.optional}});
    if (def.default_value)
      std::visit([&](const auto& value) { attr["default"] = value; }, *def.default_value);
  }
  return json;
}

void PrintDeclaration(PrimitivePtr primitive) {
  std::map<std::string_view, DTypeSet> variables;
  const auto type_of = [&](const auto& def) {
    if (!def.type.variable.empty()) variables.emplace(def.type.variable, def.type.allowed);
    return (def.list ? "list of " : "") + (def.type.variable.empty()
                                               ? ToString(def.type.allowed)
                                               : std::string(def.type.variable));
  };
  const auto print = [](std::string_view kind, std::string_view name, std::string_view text) {
    fmt::print("  {:<10} {:<16} {}\n", kind, name, text);
  };

  fmt::print("{}: {}\n\n", primitive->name, primitive->summary);
  for (const InputDef& def : primitive->inputs) {
    print(def.resource ? "variable" : "input", def.name, type_of(def) + ", " + ToString(def.rank));
  }
  for (const OutputDef& def : primitive->outputs) print("output", def.name, type_of(def));
  for (const AttrDef& def : primitive->attrs) {
    const std::string absent = def.optional ? "optional" : "required";
    print("attribute", def.name,
          ToString(def.type) + ", " +
              (def.default_value ? "by default " + ToString(*def.default_value) : absent));
  }
  for (const auto& [name, allowed] : variables) print("where", name, ToString(allowed));
  fmt::print("\n{}Kernels: {}\n", primitive->stateful ? "Stateful. " : "",
             fmt::join(DevicesOf(primitive), ", "));
}

}  // namespace

int Ops(const Arguments& arguments) {
  const std::vector<PrimitivePtr> primitives =
      arguments.op.empty() ? AllPrimitives() : std::vector{FindPrimitive(arguments.op)};
  if (arguments.json) {
    Json all = Json::array();
    for (const PrimitivePtr primitive : primitives) all.push_back(DeclarationToJson(primitive));
    fmt::print("{}\n", all.dump(2));
  } else if (!arguments.op.empty()) {
    PrintDeclaration(primitives[0]);
  } else {
    size_t width = 0;
    for (const PrimitivePtr primitive : primitives) width = std::max(width, primitive->name.size());
    for (const PrimitivePtr primitive : primitives)
      fmt::print("{:<{}}  {}\n", primitive->name, width, primitive->summary);
  }
  return 0;
}

}  // namespace sporadic::cli
