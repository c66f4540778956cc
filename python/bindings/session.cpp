#include <sporadic/internal/message.h>
#include <sporadic/io.h>
#include <sporadic/quantize.h>
#include <sporadic/session.h>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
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
                                      int64_t memory_limit, bool expand,
                                      const std::vector<std::string>& device_inputs,
                                      const std::vector<std::string>& device_outputs) {
  const SessionOptions options{.device = device,
                               .threads = threads,
                               .fallback = fallback,
                               .optimize = optimize,
                               .fuse = fuse,
                               .device_inputs = device_inputs,
                               .device_outputs = device_outputs,
                               .memory_limit = memory_limit,
                               .expand = expand};
  return Interrupts::Allowing({}, [&](const RunOptions& folding) {
    return source.Read(
        [&](const FuncGraph& graph) { return std::make_unique<Session>(graph, options, folding); });
  });
}

nb::tuple QuantizeGraph(const SharedGraph& source, int bits) {
  Quantized made = source.Read([&](const FuncGraph& graph) { return Quantize(graph, bits); });
  nb::list tables;
  for (const TableReport& table : made.tables) {
    tables.append(nb::make_tuple(ToText(table.name), table.rows, table.width, table.bytes_before,
                                 table.bytes_after, table.largest_error, table.rms_error,
                                 ToText(table.kept_because)));
  }
  return nb::make_tuple(std::make_unique<SharedGraph>(std::move(made.graph)), tables);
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
                      const std::stop_source* cancellation,
                      std::optional<std::vector<std::string>> outputs, std::string_view card) {
  const std::optional<BorrowedTensors> inputs = BorrowTensors(named, "input");
  const auto fits = [&](const auto& input) { return HasDeclaredIndices(session.graph(), input); };
  if (!inputs || !std::ranges::all_of(inputs->tensors, fits)) return nb::none();
  const auto run = [&](const RunOptions& watched) {
    return RunWithoutGil([&] { return session.Run(inputs->tensors, watched); });
  };
  RunOptions options = OptionsOfRun(timeout, cancellation);
  if (outputs && outputs->empty()) throw Error("outputs is empty; name some, or leave it out");
  if (outputs) options.outputs = std::move(*outputs);
  return ToDict(Interrupts::Allowing(std::move(options), run), card);
}

nb::dict DescribeInputs(const Session& session) {
  nb::dict described;
  for (const Parameter* input : session.graph().inputs()) {
    const auto& [layout, dtype, shape, index_dtype] = input->spec;
    std::optional<std::vector<int64_t>> dims;
    if (shape.has_rank()) dims.emplace(shape.begin(), shape.end());
    described[ToText(input->name)] =
        nb::make_tuple(ToString(layout), ToString(dtype), dims, ToString(index_dtype));
  }
  return described;
}

/// Returns `use(waiting)`, which may wait for another thread's run.
template <class Use>
auto UseState(const Use& use) {
  return Interrupts::Allowing(
      {}, [&](const RunOptions& waiting) { return RunWithoutGil([&] { return use(waiting); }); });
}

std::unique_ptr<SharedGraph> FreezeSession(const Session& session,
                                           std::optional<std::vector<std::string>> outputs) {
  if (!outputs) outputs = NamesOf(session.graph().outputs(), &FuncGraph::NamedValue::first);
  return std::make_unique<SharedGraph>(
      UseState([&](const RunOptions& waiting) { return session.Freeze(*outputs, waiting); }));
}

nb::dict GetState(const Session& session) {
  return ToDict(UseState([&](const RunOptions& waiting) { return session.state(waiting); }));
}

void SetStateFromDict(Session& session, nb::handle named) {
  const BorrowedTensors values = OrTypeError(BorrowTensors(named, "variable"));
  UseState([&](const RunOptions& waiting) {
    session.SetState(values.tensors, waiting);
    return true;
  });
}

void SaveState(const Session& session, const std::filesystem::path& path) {
  const TensorMap state =
      UseState([&](const RunOptions& waiting) { return session.Checkpoint(waiting); });
  RunWithoutGil([&] { WriteState(path, state); });
}

void LoadState(Session& session, const std::filesystem::path& path, int64_t memory) {
  const TensorMap saved = RunWithoutGil([&] { return ReadState(path, {.memory = memory}); });
  UseState([&](const RunOptions& waiting) {
    Within(path.string(), [&] { session.RestoreState(saved, waiting); });
    return true;
  });
}

}  // namespace

void DefineSession(nb::module_& module) {
  nb::class_<std::stop_source>(module, "StopSource")
      .def(nb::init<>())
      .def("request_stop", [](std::stop_source& source) { source.request_stop(); });
  nb::class_<Session>(module, "Session")
      .def("run", RunSession, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg())
      .def("inputs", DescribeInputs)
      .def("freeze", FreezeSession, nb::arg().none())
      .def("state", GetState)
      .def("set_state", SetStateFromDict)
      .def("save_state", SaveState)
      .def("load_state", LoadState)
      .def("text", [](const Session& session) { return ToText(ToString(session.graph())); });
  module.def("compile", CompileGraph);
  module.def("quantize", QuantizeGraph);
}

}  // namespace sporadic::python
