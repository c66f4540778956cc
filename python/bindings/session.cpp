#include <sporadic/internal/message.h>
#include <sporadic/io.h>
#include <sporadic/session.h>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "interrupts.h"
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
  return Interrupts::Allowing({}, [&](const RunOptions& folding) {
    return source.Read(
        [&](const FuncGraph& graph) { return std::make_unique<Session>(graph, options, folding); });
  });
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

RunOptions OptionsOfRun(std::optional<double> timeout, const std::stop_source* cancellation) {
  constexpr double kCentury = 3.2e9;  // Much more would overflow the clock.
  RunOptions options;
  if (timeout && std::isnan(*timeout)) throw Error("timeout is NaN; expected seconds");
  if (timeout && *timeout < kCentury) {
    const std::chrono::duration<double> left(std::max(*timeout, 0.0));
    options.deadline =
        std::chrono::steady_clock::now() + std::chrono::ceil<std::chrono::nanoseconds>(left);
  }
  if (cancellation != nullptr) options.cancel = cancellation->get_token();
  return options;
}

/// Calls no Python code, and leaves to the package the inputs that would need any.
nb::object RunSession(const Session& session, nb::handle named, std::optional<double> timeout,
                      const std::stop_source* cancellation) {
  const std::optional<BorrowedTensors> inputs = BorrowTensors(named, "input");
  const auto fits = [&](const auto& input) { return HasDeclaredIndices(session.graph(), input); };
  if (!inputs || !std::ranges::all_of(inputs->tensors, fits)) return nb::none();
  const auto run = [&](const RunOptions& options) {
    return RunWithoutGil([&] { return session.Run(inputs->tensors, options); });
  };
  return ToDict(Interrupts::Allowing(OptionsOfRun(timeout, cancellation), run));
}

std::unique_ptr<SharedGraph> FreezeSession(const Session& session,
                                           const std::optional<std::vector<std::string>>& outputs) {
  return std::make_unique<SharedGraph>(
      RunWithoutGil([&] { return outputs ? session.Freeze(*outputs) : session.Freeze(); }));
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
  nb::class_<std::stop_source>(module, "StopSource")
      .def(nb::init<>())
      .def("request_stop", [](std::stop_source& source) { source.request_stop(); });
  nb::class_<Session>(module, "Session")
      .def("run", RunSession, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("freeze", FreezeSession, nb::arg().none())
      .def("state", GetState)
      .def("set_state", SetStateFromDict)
      .def("save_state", SaveState)
      .def("load_state", LoadState)
      .def("text", [](const Session& session) { return ToText(ToString(session.graph())); });
  module.def("compile", CompileGraph);
}

}  // namespace sporadic::python
