#include <sporadic/train.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "facts.h"
#include "module.h"
#include "shared_graph.h"

namespace sporadic::python {
namespace {

/// The kind, its learning rate and its other settings, in order.
using OptimizerFacts = std::tuple<std::string, std::variant<double, Address>, std::vector<double>>;

Optimizer ToOptimizer(const FuncGraph& graph, const OptimizerFacts& facts) {
  const auto& [kind, given, settings] = facts;
  const auto* number = std::get_if<double>(&given);
  const LearningRate rate =
      number != nullptr ? LearningRate(*number) : Resolve(graph, std::get<Address>(given));
  const auto at = [&](size_t index) { return std::get<2>(facts).at(index); };
  if (kind == "adagrad") return Adagrad{rate, at(0), at(1), at(2)};
  if (kind == "adam") return Adam{rate, at(0), at(1), at(2), at(3), at(4) != 0};
  return Sgd{rate, at(0), at(1), at(2) != 0};
}

std::vector<Facts> AddGradients(SharedGraph& self, const std::vector<std::vector<Address>>& results,
                                const std::vector<Address>& wrt, bool is_row_sparse) {
  return self.Change([&](FuncGraph& graph) {
    std::vector<Cotangent> of;
    for (const std::vector<Address>& result : results) {
      std::vector<Value> parts = Resolve(graph, result);
      parts.resize(2);
      of.push_back({parts[0], parts[1]});
    }
    std::vector<Facts> gradients;
    if (is_row_sparse) {
      for (const auto& [values, rows] : RowSparseGradients(of, Resolve(graph, wrt)))
        gradients.push_back(FactsOf({values, rows}));
    } else {
      for (const Value dense : Gradients(of, Resolve(graph, wrt)))
        gradients.push_back(FactsOf({dense}));
    }
    return gradients;
  });
}

std::unique_ptr<SharedGraph> Differentiated(const SharedGraph& self, const std::string& of,
                                            const std::vector<std::string>& wrt) {
  return self.Read([&](const FuncGraph& graph) {
    return std::make_unique<SharedGraph>(Differentiate(graph, of, wrt));
  });
}

void AddStep(SharedGraph& self, const Address& variable, const std::vector<Address>& gradient,
             const OptimizerFacts& optimizer) {
  self.Change([&](FuncGraph& graph) {
    std::vector<Value> parts = Resolve(graph, gradient);
    parts.resize(2);
    ApplyGradient(Resolve(graph, variable), {parts[0], parts[1]}, ToOptimizer(graph, optimizer));
  });
}

void AddSteps(SharedGraph& self, const Address& loss, const std::vector<Address>& variables,
              const OptimizerFacts& optimizer) {
  self.Change([&](FuncGraph& graph) {
    Minimize(Resolve(graph, loss), Resolve(graph, variables), ToOptimizer(graph, optimizer));
  });
}

}  // namespace

void DefineTraining(nb::module_& module) {
  module.def("gradients", AddGradients);
  module.def("differentiate", Differentiated);
  module.def("apply_gradient", AddStep);
  module.def("minimize", AddSteps);
}

}  // namespace sporadic::python
