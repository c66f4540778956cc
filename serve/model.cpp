#include "model.h"

#include <sporadic/ops/train.h>

#include <numeric>

#include "refusal.h"

namespace sporadic::serve {
namespace {

Session Compile(const FuncGraph& graph, const Options& options) {
  ExpectNoTraining(graph);
  SessionOptions session = options.session;
  session.memory_limit = options.limits.memory;
  return Session(graph, session);
}

AnyTensor MadeUp(const TensorSpec& spec) {
  TensorSpec filled = spec;
  if (!spec.shape.has_rank()) filled.shape = {1, 1};
  for (int64_t axis = 0; axis < filled.shape.rank(); ++axis) {
    if (filled.shape[axis] == kUnknown) filled.shape[axis] = 1;
  }
  const std::vector<int64_t> dims(filled.shape.begin(), filled.shape.end());
  if (spec.layout == Layout::kDense) return Tensor::Zeros(spec.dtype, filled.shape);
  return ConvertTensor(CooTensor{Tensor::Zeros(DType::kInt64, {0, std::ssize(dims)}),
                                 Tensor::Zeros(spec.dtype, {0}), Tensor::Of(dims)},
                       filled);
}

/// What the node does that only training needs; or nothing.
std::string_view TrainingEffect(const CNode& call) {
  if (call.primitive->stateful && std::ranges::any_of(call.primitive->inputs, &InputDef::resource))
    return "updates a variable, so one run would change the results of the next";
  if (call.primitive != kPrimDropout) return "";
  const auto* constant = call.inputs[1][0].node->as<ValueNode>();
  if (constant == nullptr) return "";
  const auto& rate = std::get<Tensor>(constant->value);
  const bool drops = rate.dtype() == DType::kFloat32 ? rate.values<float>()[0] != 0
                                                     : rate.values<double>()[0] != 0;
  return drops ? "drops elements at random, so equal inputs would get different results" : "";
}

}  // namespace

void ExpectNoTraining(const FuncGraph& graph) {
  for (const AnfNode* node : graph.nodes()) {
    const auto* call = node->as<CNode>();
    const std::string_view effect = call == nullptr ? "" : TrainingEffect(*call);
    if (effect.empty()) continue;
    Refuse(
        "node {:?} ({}) {}; freeze the graph first, as with "
        "session.freeze().save(\"model.sporadic\")",
        call->name, call->primitive->name, effect);
  }
}

Model::Model(std::string model_name, int64_t number, const FuncGraph& graph, const Options& options)
    : name(std::move(model_name)),
      version(number),
      inputs(Ports::OfInputs(graph)),
      outputs(Ports::OfOutputs(graph)),
      limits(options.limits),
      session_(Compile(graph, options)) {}

std::optional<std::vector<Tensor>> Model::RunWithin(std::chrono::milliseconds time,
                                                    const Call& call,
                                                    const std::stop_token& cancel) const {
  RunOptions options{.deadline = std::chrono::steady_clock::now() + time, .cancel = cancel};
  if (call.outputs.size() < outputs.size()) {
    for (const size_t port : call.outputs) {
      const std::string& whole = outputs[port].whole;
      if (std::ranges::count(options.outputs, whole) == 0) options.outputs.push_back(whole);
    }
  }
  try {
    return outputs.Split(session_.Run(inputs.Join(call.inputs), options), call.outputs);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) throw;
    return std::nullopt;
  }
}

std::vector<Tensor> Model::Run(const Call& call, const std::stop_token& cancel) const {
  if (auto results = RunWithin(limits.time, call, cancel)) return std::move(*results);
  if (cancel.stop_requested()) Refuse(kUnavailable, "the client has left");
  Refuse(kUnavailable, "the run took longer than {} ms (--timeout)", limits.time.count());
}

std::vector<size_t> Model::AllOutputs() const {
  std::vector<size_t> all(outputs.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void Model::Warm() const try {
  TensorMap feeds;
  for (const Parameter* input : session_.graph().inputs())
    feeds.Add(input->name, MadeUp(input->spec));
  session_.Run(feeds, {.deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2)});
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kInternal || error.kind() == ErrorKind::kLimit) throw;
}

void Model::Warm(const std::filesystem::path& feeds, const ReadLimits& files) const {
  const TensorMap given = ReadInputs(feeds, session_.graph(), files);
  About("the run of", feeds.filename().string(),
        [&] { session_.Run(given, {.deadline = std::chrono::steady_clock::now() + limits.time}); });
}

}  // namespace sporadic::serve
