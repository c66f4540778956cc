#include <sporadic/device.h>
#include <sporadic/primitive.h>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "gil.h"
#include "module.h"

namespace sporadic::python {
namespace {

template <class Def>
nb::dict DescribeOperand(const Def& def) {
  nb::list allowed;
  for (DTypeSet rest = def.type.allowed; rest.size() > 0; rest = rest - rest.first()) {
    allowed.append(ToString(rest.first()));
  }
  nb::dict fields;
  fields["name"] = def.name;
  fields["list"] = def.list;
  fields["dtypes"] = nb::tuple(allowed);
  fields["type_variable"] = def.type.variable;
  fields["description"] = ToString(def.type.allowed);
  if (!def.member.group.empty()) {
    fields["group"] = def.member.group;
    fields["layout"] = ToString(def.member.kind);
    fields["part"] = def.member.part;
  }
  return fields;
}

nb::dict DescribeInput(const InputDef& def) {
  nb::dict fields = DescribeOperand(def);
  fields["description"] = ToString(def.type.allowed) + "; " + ToString(def.rank);
  fields["resource"] = def.resource;
  fields["optional"] = def.optional;
  return fields;
}

nb::dict DescribeAttr(const AttrDef& def) {
  nb::dict fields;
  fields["name"] = def.name;
  fields["type"] = ToString(def.type);
  fields["default"] = def.default_value;
  fields["required"] = !def.optional && !def.default_value;
  return fields;
}

template <class Def>
nb::list DescribeEach(const std::vector<Def>& defs, nb::dict (*describe)(const Def&)) {
  nb::list described;
  for (const Def& def : defs) described.append(describe(def));
  return described;
}

nb::dict DescribeOperator(std::string_view name) {
  const PrimitivePtr primitive = FindPrimitive(name);
  nb::dict fields;
  fields["name"] = primitive->name;
  fields["summary"] = primitive->summary;
  fields["details"] = primitive->details;
  fields["differences"] = primitive->differences;
  fields["inputs"] = DescribeEach(primitive->inputs, DescribeInput);
  fields["outputs"] = DescribeEach(primitive->outputs, DescribeOperand<OutputDef>);
  fields["attrs"] = DescribeEach(primitive->attrs, DescribeAttr);
  fields["stateful"] = primitive->stateful;
  return fields;
}

std::vector<std::string> OperatorNames() {
  std::vector<std::string> names;
  for (const PrimitivePtr primitive : AllPrimitives()) names.push_back(primitive->name);
  return names;
}

}  // namespace

void DefineOperators(nb::module_& module) {
  module.def("operator_names", OperatorNames);
  module.def("describe_operator", DescribeOperator);
  module.def("load_plugin", [](const std::filesystem::path& library) {
    RunWithoutGil([&] { LoadPlugin(library); });
  });
}

}  // namespace sporadic::python
