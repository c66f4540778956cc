#include <sporadic/body.h>
#include <sporadic/composite.h>
#include <sporadic/conformance.h>
#include <sporadic/internal/kernel_support.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/registry.h>

#include <algorithm>

#include "case.h"
#include "ordering.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;
using Verdict = CaseResult::Verdict;

enum class Dims : uint8_t { kStatic, kUnknown };

std::string ElementName(std::string_view name, size_t element) {
  return fmt::format("{}#{}", name, element);
}

/// A case as a graph of one node, and what to feed it.
struct Trial {
  Trial(PrimitivePtr primitive, const Case& recorded, Dims dims) {
    std::vector<Argument> arguments;
    for (const InputDef& def : primitive->inputs) {
      const std::vector<Tensor>& tensors = recorded.inputs[arguments.size()];
      Argument& argument = arguments.emplace_back();
      for (const Tensor& tensor : tensors) {
        const std::string name = ElementName(def.name, argument.size());
        if (def.resource) {
          argument.push_back(graph.Variable(name, tensor));
          continue;
        }
        argument.push_back(
            graph.Input(name, tensor.dtype(),
                        dims == Dims::kStatic ? tensor.shape() : Shape::Unknown(tensor.rank())));
        inputs.Add(name, tensor);
      }
    }
    node = &graph.Apply(primitive, std::move(arguments), recorded.attrs, {.name = "case"});
    for (size_t i = 0; i < primitive->outputs.size(); ++i) {
      for (const Value value : node->list(i))
        graph.Output(ElementName(primitive->outputs[i].name, value.element), value);
    }
  }

  FuncGraph graph;
  TensorMap inputs;
  const CNode* node = nullptr;
};

void ExpectMatch(const std::string& name, const Tensor& got, const Tensor& want) {
  if (const auto mismatch = Mismatch(got, want)) Fail("{}: {}", name, *mismatch);
}

void CheckResults(const Case& recorded, const CNode& node, const TensorMap& outputs,
                  const TensorMap& variables) {
  for (size_t i = 0; i < recorded.outputs.size(); ++i) {
    const OutputDef& def = node.primitive->outputs[i];
    if (node.outputs[i].size() != recorded.outputs[i].size()) {
      Fail("{} has {} tensors; expected {}", def.name, node.outputs[i].size(),
           recorded.outputs[i].size());
    }
    for (size_t k = 0; k < recorded.outputs[i].size(); ++k) {
      const std::string name = def.list ? fmt::format("{}[{}]", def.name, k) : def.name;
      const Tensor& want = recorded.outputs[i][k];
      const Tensor& got = outputs[ElementName(def.name, k)];
      if (recorded.is_ordering) {
        Within(name, [&] { ExpectGoodOrdering(recorded, got); });
      } else {
        ExpectMatch(name, got, want);
      }
      if (!node.outputs[i][k].shape.Admits(want.shape())) {
        Fail("{} was inferred as {}, but is {}", name, node.outputs[i][k].shape, want.shape());
      }
      if (node.outputs[i][k].held_shape.has_rank() &&
          !node.outputs[i][k].held_shape.Admits(DimsIn(want))) {
        Fail("{} was inferred to hold {}, but is {}", name, node.outputs[i][k].held_shape, want);
      }
    }
  }
  for (const auto& [input, want] : recorded.variables) {
    const std::string& name = node.primitive->inputs[input].name;
    ExpectMatch(name, variables[ElementName(name, 0)], want);
  }
}

/// Whether the device has a kernel for the node, or for each one that it stands for.
bool CanRun(const CNode& node, const SessionOptions& options) {
  const auto can_run_all = [&](std::span<const AnfNode* const> nodes) {
    return std::ranges::all_of(nodes, [&](const AnfNode* any) {
      return any->as<CNode>() == nullptr || CanRun(*any->as<CNode>(), options);
    });
  };
  const bool has_kernel = static_cast<bool>(FindKernel(node, options.device));
  if (node.primitive->expand == nullptr || (has_kernel && !options.expand)) {
    return has_kernel && std::ranges::all_of(BodiesOf(node), [&](const auto& named) {
             return can_run_all(named.second->nodes());
           });
  }
  FuncGraph& graph = node.output().graph();
  const BodyBuilder for_a_while(graph);
  const size_t first = graph.nodes().size();
  ExpandContext::Run(graph, *node.primitive, node.inputs, node.attrs);
  return can_run_all(
      std::vector(graph.nodes().begin() + static_cast<ptrdiff_t>(first), graph.nodes().end()));
}

/// Throws if the case fails.
Verdict Judge(PrimitivePtr primitive, const Case& recorded, Dims dims,
              const SessionOptions& options) {
  std::optional<Trial> trial;
  TensorMap outputs;
  TensorMap variables;
  try {
    trial.emplace(primitive, recorded, dims);
    if (!CanRun(*trial->node, options)) return Verdict::kSkipped;
    const Session session(trial->graph, options);
    outputs = session.Run(trial->inputs);
    variables = session.state();
  } catch (const Error& refusal) {
    if (!recorded.error || refusal.kind() == ErrorKind::kInternal) throw;
    if (std::string_view(refusal.what()).find(primitive->name) == std::string_view::npos) {
      Fail("the refusal does not name the operator: {}", refusal.what());
    }
    return Verdict::kPassed;
  }
  if (recorded.error) Fail("it was accepted, but must be refused: {}", *recorded.error);
  CheckResults(recorded, *trial->node, outputs, variables);
  return Verdict::kPassed;
}

void RunCase(const std::string& op, const Json& json, const SessionOptions& options,
             CaseResult& result) {
  const auto is_named = [&](PrimitivePtr primitive) { return primitive->name == op; };
  if (std::ranges::none_of(AllPrimitives(), is_named)) {
    result.verdict = Verdict::kSkipped;
    result.reason = fmt::format("no kernel, because no operator {} is defined", Excerpt(op));
    return;
  }
  const PrimitivePtr primitive = FindPrimitive(op);
  const Case recorded =
      Within("the case is malformed", [&] { return CaseFromJson(json, *primitive); });
  const auto is_skipped = [&](const SessionOptions& how) {
    return std::ranges::any_of(std::array{Dims::kStatic, Dims::kUnknown}, [&](Dims dims) {
      return Within(dims == Dims::kStatic ? "with static dims" : "with unknown dims",
                    [&] { return Judge(primitive, recorded, dims, how); }) == Verdict::kSkipped;
    });
  };
  const std::vector<std::string> devices = DevicesOf(primitive);
  const bool has_kernels =
      std::ranges::count(devices, options.device) + std::ranges::count(devices, kAnyDevice) > 0;
  if ((!has_kernels && primitive->expand == nullptr) || is_skipped(options)) {
    result.verdict = Verdict::kSkipped;
    result.reason = "no kernel on " + options.device;
  } else if (has_kernels && primitive->expand != nullptr) {
    SessionOptions expanding = options;
    expanding.expand = true;
    Within("as its expansion", [&] { is_skipped(expanding); });
  }
}

void RunFile(const fs::path& file, const SessionOptions& options,
             std::vector<CaseResult>& results) {
  try {
    const Json json = ReadJson(file);
    ExpectKeys(json, {"op", "inputs", "outputs", "cases"});
    const std::string& op = AsString(Member(json, "op"), "op");
    for (const Json& one : AsArray(Member(json, "cases"), "cases")) {
      CaseResult result{file, AsString(Member(one, "name"), "a case's name")};
      try {
        RunCase(op, one, options, result);
      } catch (const Error& failure) {
        result.verdict = Verdict::kFailed;
        result.reason = failure.what();
      }
      results.push_back(std::move(result));
    }
  } catch (const std::exception& failure) {
    results.push_back({file, "", Verdict::kFailed, failure.what()});
  }
}

std::vector<fs::path> CaseFiles(const fs::path& path) {
  if (!fs::exists(path)) Fail("there is no such file or folder");
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(path)) {
    if (entry.is_regular_file() && entry.path().extension() == ".json")
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<CaseResult> RunCases(const fs::path& path, const SessionOptions& options) {
  // Options that no session accepts must not pass for the refusal that a case expects.
  const Session probe(FuncGraph(), options);
  SessionOptions strict = options;
  strict.fallback = false;
  std::vector<CaseResult> results;
  for (const fs::path& file : Within(path.string(), [&] { return CaseFiles(path); }))
    RunFile(file, strict, results);
  return results;
}

}  // namespace sporadic
