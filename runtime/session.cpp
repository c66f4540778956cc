#include <sporadic/internal/message.h>
#include <sporadic/internal/training_state.h>
#include <sporadic/session.h>

#include <optional>

#include "binding.h"
#include "compiler.h"
#include "scheduler_pool.h"
#include "state.h"

namespace sporadic {

struct Session::Impl {
  Impl(const FuncGraph& source, const SessionOptions& options, const Watch& watch)
      : threads(options.threads),
        portable(Compiler(options, threads, watch).Simplify(source)),
        placed(Compiler(options, threads, watch).Lower(portable)),
        plan(MakePlan(placed, options.memory_limit, watch)),
        inputs(Binding::OfInputs(placed, options)),
        state(placed, plan),
        schedulers(plan, threads) {
    // The first update could not be in place, and the old values would stay for good.
    portable.ForgetInitialValues();
    placed.ForgetInitialValues();
  }

  TensorMap Run(const TensorMap& named, const RunOptions& options, Profile* profile) try {
    const Watch watch(options);
    const std::vector<Tensor> parts = inputs.Flatten(named);
    std::optional<Selection> selection;
    if (!options.outputs.empty()) selection.emplace(placed, plan, options.outputs);
    selection ? inputs.ExpectAll(parts, selection->inputs) : inputs.ExpectAll(parts);
    return state.Lend(watch, [&](std::span<Tensor> variables, bool are_shared) {
      return schedulers.Run(
          {parts, variables, &watch, profile, are_shared, selection ? &*selection : nullptr});
    });
  } catch (const std::bad_alloc&) {
    Fail(ErrorKind::kLimit, "out of memory");
  }

  const ThreadPool threads;
  FuncGraph portable;
  FuncGraph placed;
  const Plan plan;
  const Binding inputs;
  State state;
  SchedulerPool schedulers;
};

Session::Session(const FuncGraph& graph, const SessionOptions& options, const RunOptions& folding)
    : impl_(std::make_unique<Impl>(graph, options, Watch(folding))) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

TensorMap Session::Run(const TensorMap& inputs, const RunOptions& options) const {
  return impl_->Run(inputs, options, nullptr);
}

TensorMap Session::Run(const TensorMap& inputs, Profile& profile, const RunOptions& options) const {
  return impl_->Run(inputs, options, &profile);
}

TensorMap Session::state(const RunOptions& waiting) const {
  return impl_->state.Get(Watch(waiting));
}

TensorMap Session::Checkpoint(const RunOptions& waiting) const {
  return WithTrainingListed(impl_->portable, state(waiting));
}

void Session::SetState(const TensorMap& values, const RunOptions& waiting) {
  impl_->state.Set(values, Watch(waiting));
}

void Session::RestoreState(const TensorMap& saved, const RunOptions& waiting) {
  impl_->state.Restore(saved, Watch(waiting));
}

FuncGraph Session::Freeze(const std::vector<std::string>& outputs,
                          const RunOptions& waiting) const {
  return ForServing(impl_->portable, state(waiting), outputs);
}

FuncGraph Session::Freeze() const {
  return Freeze(NamesOf(graph().outputs(), &FuncGraph::NamedValue::first));
}

const FuncGraph& Session::graph() const { return impl_->placed; }

}  // namespace sporadic
