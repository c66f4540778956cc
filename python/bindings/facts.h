#pragma once

#include <sporadic/graph.h>

#include <optional>
#include <string>
#include <tuple>
#include <vector>

// How the values of a graph cross to Python and back.

namespace sporadic::python {

using Dims = std::optional<std::vector<int64_t>>;
/// Python names a value by node, output and element, so it holds no pointer that could dangle.
using Address = std::tuple<std::string, size_t, size_t>;
/// With the reference, dtype and shape.
using ValueFacts = std::tuple<Address, std::string, std::string, Dims>;
/// Those of one dense value, of the parts of a sparse one, or of the elements of a list.
using Facts = std::vector<ValueFacts>;

struct HeldBody {
  Body body;
};

inline Value Resolve(const FuncGraph& graph, const Address& address) {
  const auto& [name, output, element] = address;
  return {.node = graph.Find(name), .output = output, .element = element};
}

inline std::vector<Value> Resolve(const FuncGraph& graph, const std::vector<Address>& addresses) {
  std::vector<Value> values;
  values.reserve(addresses.size());
  for (const Address& address : addresses) values.push_back(Resolve(graph, address));
  return values;
}

inline Facts FactsOf(const std::vector<Value>& values) {
  Facts facts;
  for (const Value value : values) {
    if (!value.defined()) continue;  // Absent batch pointers.
    const Abstract& known = value.abstract();
    Dims dims;
    if (known.shape.has_rank()) dims.emplace(known.shape.begin(), known.shape.end());
    facts.emplace_back(Address(value.node->name, value.output, value.element), ToString(value),
                       ToString(known.dtype), std::move(dims));
  }
  return facts;
}

}  // namespace sporadic::python
