#include <sporadic/internal/message.h>
#include <sporadic/io.h>
#include <sporadic/session.h>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include <algorithm>

#include "module.h"
#include "shared_graph.h"
#include "tensors.h"

namespace sporadic::python {
namespace {

std::unique_ptr<Session> CompileGraph(const SharedGraph& source, const std::string& device,
                                      int threads, bool fallback, bool optimize, bool fuse,
                                      int64_t memory_limit) {
  const SessionOptions options{.device = device,
                               .threads = threads,
                               .fallback = fallback,
                               .optimize = optimize,
                               .fuse = fuse,
                               .memory_limit = memory_limit};
  return source.Read(
      [&](const FuncGraph& graph) { return std::make_unique<Session>(graph, options); });
}

bool HasDeclaredIndices(const FuncGraph& graph, const TensorMap::Entry& input) {
  const auto are = [](DType dtype, const auto&... parts) {
    return (... && (!parts.defined() || parts.dtype() == dtype));
  };
  if (const auto* coo = std::get_if<CooTensor>(&input.second)) {
    return are(DType::kInt64, coo->indices, coo->dense_shape);
  }
  const auto* csr = std::get_if<CsrTensor>(&input.second);
  if (csr == nullptr) return true;
  const TensorSpec& spec = graph.input(input.first).spec;
  return spec.layout != Layout::kCsr ||
         are(spec.index_dtype, csr->indptr, csr->indices, csr->dense_shape, csr->batch_pointers);
}

/// Calls no Python code, and leaves to the package the inputs that would need any.
nb::object RunSession(const Session& session, nb::handle named) {
  const std::optional<BorrowedTensors> inputs = BorrowTensors(named, "input");
  const auto fits = [&](const auto& input) { return HasDeclaredIndices(session.graph(), input); };
  if (!inputs || !std::ranges::all_of(inputs->tensors, fits)) return nb::none();
  return ToDict(RunWithoutGil([&] { return session.Run(inputs->tensors); }));
}

nb::dict GetState(const Session& session) {
  return ToDict(RunWithoutGil([&] { return session.state(); }));
}

void SetStateFromDict(Session& session, nb::handle named) {
  const BorrowedTensors values = Prepared(BorrowTensors(named, "variable"));
  RunWithoutGil([&] { session.SetState(values.tensors); });
}

void SaveState(const Session& session, const std::filesystem::path& path) {
  RunWithoutGil([&] { WriteState(path, session.state()); });
}

void LoadState(Session& session, const std::filesystem::path& path, int64_t memory) {
  RunWithoutGil([&] {
    const TensorMap saved = ReadState(path, {.memory = memory});
    Within(path.string(), [&] { session.RestoreState(saved); });
  });
}

}  // namespace

void DefineSession(nb::module_& module) {
  nb::class_<Session>(module, "Session")
      .def("run", RunSession)
      .def("state", GetState)
      .def("set_state", SetStateFromDict)
      .def("save_state", SaveState)
      .def("load_state", LoadState)
      .def("text", [](const Session& session) { return ToText(ToString(session.graph())); });
  module.def("compile", CompileGraph);
}

}  // namespace sporadic::python
