#include <sporadic/body.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "facts.h"
#include "module.h"
#include "shared_graph.h"

namespace sporadic::python {
namespace {

/// A `BodyBuilder` that Python ends by a call. Those of one graph must end in reverse order.
class OpenBody {
 public:
  explicit OpenBody(SharedGraph& graph) : graph_(&graph) {
    graph.Change([&](FuncGraph& outer) { builder_ = std::make_unique<BodyBuilder>(outer); });
  }

  Facts AddInput(const std::string& stem, std::string_view dtype, const Dims& dims) {
    return graph_->Change([&](FuncGraph& /*outer*/) {
      return FactsOf(
          {builder_->Input(stem, ParseDType(dtype), dims ? Shape(*dims) : Shape::Unknown())});
    });
  }

  std::pair<HeldBody, Facts> Finish(const std::vector<Address>& results) const {
    return graph_->Read([&](const FuncGraph& outer) {
      const auto [body, captured] = builder_->Finish(Resolve(outer, results));
      return std::pair(HeldBody{body}, FactsOf(captured));
    });
  }

  void Close() {
    graph_->Change([&](FuncGraph& /*outer*/) { builder_.reset(); });
  }

 private:
  SharedGraph* graph_;
  std::unique_ptr<BodyBuilder> builder_;
};

}  // namespace

void DefineBodies(nb::module_& module) {
  const nb::class_<HeldBody> body(module, "Body");
  module.def("make_body", [](const SharedGraph& graph) { return HeldBody{graph.Read(MakeBody)}; });
  nb::class_<OpenBody>(module, "OpenBody")
      .def(nb::init<SharedGraph&>(), nb::keep_alive<1, 2>())
      .def("add_input", &OpenBody::AddInput, nb::arg(), nb::arg(), nb::arg().none())
      .def("finish", &OpenBody::Finish)
      .def("close", &OpenBody::Close);
}

}  // namespace sporadic::python
