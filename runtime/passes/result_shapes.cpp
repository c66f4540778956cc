#include <sporadic/internal/graph_copier.h>

#include <algorithm>

#include "passes/pass_through.h"
#include "passes/passes.h"

namespace sporadic {

FuncGraph KeepResultShapes(FuncGraph placed, const FuncGraph& body, const std::string& boundary) {
  const auto shape_of = [](const FuncGraph::NamedValue& output) {
    return std::get<Value>(output.second).abstract().shape;
  };
  if (std::ranges::equal(placed.outputs(), body.outputs(), {}, shape_of, shape_of)) return placed;
  GraphCopier copier(placed);
  for (const AnfNode* node : placed.nodes()) copier.Copy(*node);
  for (size_t i = 0; const auto& [name, value] : placed.outputs()) {
    Value result = copier(std::get<Value>(value));
    if (const Shape shape = shape_of(body.outputs()[i++]); shape != result.abstract().shape) {
      result = Declared(result, shape, {copier.FreshName("result_" + name), boundary});
    }
    copier.target().Output(name, result);
  }
  return std::move(copier.target());
}

}  // namespace sporadic
