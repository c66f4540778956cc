#include "scheduler.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "blame.h"

namespace sporadic {
namespace {

using Clock = std::chrono::steady_clock;

/// A lighter step takes less time than finding another thread for it.
constexpr int64_t kLightestSetAside = 512;
/// Steps must weigh this much together to outlast the hand-over to other threads.
constexpr int64_t kLightestWave = int64_t{1} << 13;
/// A thread's share of a wave. No step counts for more, or one would leave the other threads idle.
constexpr int64_t kShareOfWave = int64_t{1} << 16;

bool IsRewrittenOnDevice(const Step& step) {
  return step.device != Plan::kHost && step.node->origin.replaced;
}

bool IsDeferred(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const DeferredError&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

template <class Attempt>
auto Scheduler::RetryingLateErrors(const Attempt& attempt) {
  if (workspace_->is_careful()) return attempt();
  try {
    return attempt();
  } catch (const DeferredError&) {
    workspace_->SetCareful(true);
  }
  const std::unique_ptr<Workspace, void (*)(Workspace*)> until_return(
      workspace_, [](Workspace* workspace) { workspace->SetCareful(false); });
  return attempt();
}

TensorMap Scheduler::Run(const Request& request, const BufferPool::MakeRoom& make_room) {
  return RetryingLateErrors([&] { return RunOnce(request, make_room); });
}

TensorMap Scheduler::RunOnce(const Request& request, const BufferPool::MakeRoom& make_room) {
  const ThreadPool::Caller caller(*threads_);
  workspace_->StartRun(make_room);
  frame_.Start(request);
  selection_ = request.selection;
  profile_ = request.profile;
  if (profile_ != nullptr) {
    profile_->assign(plan_->steps.size(), {});
    start_ = Clock::now();
  }

  try {
    RunSteps(*request.watch);
    TensorMap outputs = Outputs();
    frame_.Commit(profile_);
    if (profile_ != nullptr)
      std::erase_if(*profile_, [](const NodeTiming& step) { return step.node == nullptr; });
    frame_.Clear();
    workspace_->EndRun();
    return outputs;
  } catch (...) {
    frame_.RollBack();
    frame_.Clear();
    workspace_->EndRun();
    if (profile_ != nullptr) profile_->clear();
    throw;
  }
}

std::vector<Tensor> Scheduler::RunBody(std::span<const Tensor> inputs, const Watch& watch) {
  watch.Check();  // It may have no steps.
  return RetryingLateErrors([&] {
    frame_.Start({.inputs = inputs, .watch = &watch});
    std::vector<Tensor> outputs;
    try {
      RunSteps(watch);
      outputs.reserve(plan_->outputs.size());
      for (const Slot slot : plan_->outputs) outputs.push_back(frame_[slot]);
    } catch (...) {
      frame_.Clear();
      throw;
    }
    frame_.Clear();
    return outputs;
  });
}

TensorMap Scheduler::Outputs() const {
  TensorMap outputs;
  const Slot* slot = nullptr;
  const auto next_part = [&](Value /*part*/) {
    const Tensor& tensor = frame_[*slot++];
    return tensor.is_borrowed() ? tensor.Clone() : tensor;
  };
  const size_t count =
      selection_ != nullptr ? selection_->outputs.size() : plan_->named_outputs.size();
  for (size_t i = 0; i < count; ++i) {
    const size_t index = selection_ != nullptr ? selection_->outputs[i] : i;
    const auto& [name, value] = plan_->named_outputs[index];
    slot = &plan_->outputs[plan_->output_starts[index]];
    AnyTensor output = MapParts(value, next_part);
    Within([&] { return "output " + Quote(name); }, [&] { CheckPartsAgree(output); });
    outputs.Add(name, std::move(output));
  }
  return outputs;
}

int64_t Scheduler::WeightOf(size_t step) const {
  if (threads_->size() == 1) return 0;
  int64_t elements = 0;
  for (const Slot slot : plan_->steps[step].weighed) elements += frame_[slot].size();
  return std::min(elements, kShareOfWave);
}

void Scheduler::RunSteps(const Watch& watch) {
  waits_ = plan_->waits;
  ready_ = plan_->first_steps;
  first_failed_ = plan_->steps.size();
  failure_ = nullptr;
  while (HasReadyStep()) {
    aside_.clear();
    int64_t wave = 0;
    while (HasReadyStep() && wave < threads_->size() * kShareOfWave) {
      std::ranges::pop_heap(ready_, std::greater());
      const size_t step = ready_.back();
      ready_.pop_back();
      if (selection_ != nullptr && !selection_->steps[step]) {
        Retire(step, nullptr);
      } else if (const int64_t weight = WeightOf(step); weight >= kLightestSetAside) {
        aside_.push_back(step);
        wave += weight;
      } else {
        Retire(step, TryLaunch(step));
      }
    }
    if (aside_.size() > 1 && wave >= kLightestWave) {
      RunTogether(aside_);
    } else {
      for (const size_t step : aside_) Retire(step, TryLaunch(step));
    }
  }
  workspace_->Synchronize();
  if (failure_) ThrowFailure(watch);
}

void Scheduler::ThrowFailure(const Watch& watch) {
  try {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  } catch (const DeferredError&) {
    throw;
  } catch (const Error& error) {
    const Step& step = plan_->steps[first_failed_];
    if (error.kind() != ErrorKind::kBadInput || !step.node->origin.replaced) throw;
    std::vector<Tensor> inputs;
    inputs.reserve(step.inputs.size());
    for (const Slot slot : step.inputs) inputs.push_back(frame_[slot]);
    BlameReplacedNodes(*step.node, error, std::move(inputs), *threads_, *workspace_, watch);
    throw;
  }
}

void Scheduler::RunTogether(std::span<const size_t> steps) {
  failures_.resize(steps.size());
  const auto launch = [&](int64_t i) {
    failures_[i] = TryLaunch(steps[i], static_cast<int>(i), false);
  };
  threads_->ParallelFor(std::ssize(steps), std::cref(launch), Watch::Never());  // Steps check.
  for (size_t i = 0; i < steps.size(); ++i) Retire(steps[i], std::move(failures_[i]));
}

std::exception_ptr Scheduler::TryLaunch(size_t step, int lane, bool alone) noexcept {
  try {
    const Clock::time_point start = profile_ != nullptr ? Clock::now() : start_;
    if (workspace_->is_careful() && IsRewrittenOnDevice(plan_->steps[step])) {
      workspace_->AwaitAlone([&] {
        frame_.Launch(step, alone);
        workspace_->Synchronize();
      });
    } else {
      frame_.Launch(step, alone);
    }
    if (profile_ != nullptr) {
      // A device's step is timed to the end of its work, not of its queueing.
      if (plan_->steps[step].device != Plan::kHost) workspace_->Synchronize();
      (*profile_)[step] = {plan_->steps[step].node, start - start_, Clock::now() - start, lane};
    }
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void Scheduler::Retire(size_t step_index, std::exception_ptr failure) {
  if (failure) {
    // It is an earlier step's, whose outputs no step may read.
    if (IsDeferred(failure)) step_index = 0;
    if (step_index < first_failed_) {
      first_failed_ = step_index;
      failure_ = std::move(failure);
    }
    return;
  }
  frame_.Retire(step_index);
  for (const size_t follower : plan_->steps[step_index].followers) {
    if (--waits_[follower] > 0) continue;
    ready_.push_back(follower);
    std::ranges::push_heap(ready_, std::greater());
  }
}

}  // namespace sporadic
