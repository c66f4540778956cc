#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/registry.h>
#include <sporadic/session.h>

#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "binding.h"
#include "copy.h"
#include "fair_shared_mutex.h"
#include "passes/passes.h"
#include "scheduler_pool.h"

namespace sporadic {
namespace {

FuncGraph Compile(const FuncGraph& source, const SessionOptions& options,
                  const ThreadPool& threads) {
  if (options.memory_limit < 0) Fail("memory_limit = {} is negative", options.memory_limit);
  // An absent device is refused even if the passes would leave it nothing to do.
  FindDevice(options.device);
  for (const auto& node : source.nodes()) {
    const auto* call = node->as<CNode>();
    if (call == nullptr || call->device.empty()) continue;
    Within([&] { return Describe(*call); }, [&] { FindDevice(call->device); });
  }
  FuncGraph graph = EliminateDeadCode(source);
  // Folding would hide that the device has no kernel for a node on constants.
  if (!options.fallback) Place(graph, options);
  if (options.optimize) {
    graph = FoldConstants(FoldKnownShapes(graph), threads, options.memory_limit);
    graph = EliminateCommonSubexpressions(graph);
    graph = EliminateDeadCode(graph);
    if (options.fuse) graph = Fuse(graph, options);
  }
  return Place(graph, options);
}

/// In the order of `Plan::variables`.
TensorMap InitialState(const FuncGraph& graph) {
  TensorMap state;
  for (const auto& node : graph.nodes()) {
    if (const auto* parameter = node->as<Parameter>();
        parameter != nullptr && parameter->initial_value) {
      state.Add(node->name, *parameter->initial_value);
    }
    if (const auto* call = node->as<CNode>(); call != nullptr && HasOwnState(*call->primitive)) {
      state.Add(node->name, Within([&] { return Describe(*call); },
                                   [&] { return call->primitive->initial_state(call->attrs); }));
    }
  }
  return state;
}

}  // namespace

class Session::Impl {
 public:
  Impl(const FuncGraph& source, const SessionOptions& options)
      : threads_(options.threads),
        graph_(Compile(source, options, threads_)),
        plan_(MakePlan(graph_, options.memory_limit)),
        initial_state_(InitialState(graph_)),
        input_binding_(Binding::OfInputs(graph_, options)),
        variable_binding_(Binding::OfState(initial_state_)),
        variables_(AtHome(initial_state_)),
        schedulers_(plan_, threads_, variables_) {}

  const FuncGraph& graph() const { return graph_; }

  TensorMap Run(const TensorMap& named_inputs, Profile* profile) try {
    const std::vector<Tensor> inputs = input_binding_.Flatten(named_inputs);
    input_binding_.ExpectAll(inputs);

    std::unique_lock updating(variables_mutex_, std::defer_lock);
    std::shared_lock reading(variables_mutex_, std::defer_lock);
    if (plan_.is_stateful) {
      updating.lock();
    } else if (!variables_.empty()) {
      reading.lock();
    }
    std::vector<Tensor> parts = schedulers_.Run(inputs, profile);

    TensorMap outputs;
    auto next = parts.begin();
    for (const auto& [name, value] : graph_.outputs()) {
      AnyTensor output = MapParts(value, [&](Value) { return std::move(*next++); });
      Within([&] { return "output " + Quote(name); }, [&] { CheckPartsAgree(output); });
      outputs.Add(name, std::move(output));
    }
    return outputs;
  } catch (const std::bad_alloc&) {
    Fail(ErrorKind::kLimit, "out of memory");
  }

  TensorMap state() {
    const std::shared_lock lock(variables_mutex_);
    std::vector<Tensor> parts = variables_;
    for (size_t i = 0; i < parts.size(); ++i)
      parts[i] = Transfer(parts[i], HomeOf(i), HostMemory());
    return variable_binding_.Name(parts);
  }

  void SetState(const TensorMap& values) { Assign(AtHome(values)); }

  void RestoreState(const TensorMap& saved) {
    std::vector<Tensor> parts = AtHome(saved);
    variable_binding_.ExpectAll(parts);
    Assign(std::move(parts));
  }

 private:
  void Assign(std::vector<Tensor> parts) {
    const std::unique_lock lock(variables_mutex_);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].defined()) variables_[i] = std::move(parts[i]);
    }
  }

  const Device& HomeOf(size_t variable) const {
    return *plan_.devices[plan_.variable_devices[variable]];
  }

  /// The parts of `values`, each in the memory where it lives. Those left out are undefined.
  std::vector<Tensor> AtHome(const TensorMap& values) const {
    std::vector<Tensor> parts = variable_binding_.Flatten(values);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].defined()) parts[i] = Transfer(parts[i], HomeOf(i), HomeOf(i).memory());
      if (parts[i].is_borrowed()) parts[i] = parts[i].Clone();
    }
    return parts;
  }

  const ThreadPool threads_;
  const FuncGraph graph_;
  const Plan plan_;
  const TensorMap initial_state_;
  const Binding input_binding_;
  const Binding variable_binding_;

  FairSharedMutex variables_mutex_;
  std::vector<Tensor> variables_;

  SchedulerPool schedulers_;
};

Session::Session(const FuncGraph& graph, const SessionOptions& options)
    : impl_(std::make_unique<Impl>(graph, options)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

TensorMap Session::Run(const TensorMap& inputs) const { return impl_->Run(inputs, nullptr); }

TensorMap Session::Run(const TensorMap& inputs, Profile& profile) const {
  return impl_->Run(inputs, &profile);
}

TensorMap Session::state() const { return impl_->state(); }

void Session::SetState(const TensorMap& values) { impl_->SetState(values); }

void Session::RestoreState(const TensorMap& saved) { impl_->RestoreState(saved); }

const FuncGraph& Session::graph() const { return impl_->graph(); }

}  // namespace sporadic
