#include "scheduler.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace sporadic {
namespace {

using Clock = std::chrono::steady_clock;

/// Elements in a step's inputs from which it is likely to outlast the hand-over to a thread.
constexpr int64_t kHeavyElements = int64_t{1} << 15;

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

std::vector<Tensor> Scheduler::Run(std::span<const Tensor> inputs, Profile* profile) {
  for (size_t i = 0; i < inputs.size(); ++i) frame_.Bind(plan_->inputs[i], inputs[i]);
  profile_ = profile;
  if (profile != nullptr) {
    profile->assign(plan_->steps.size(), {});
    start_ = Clock::now();
  }

  std::vector<Tensor> outputs;
  try {
    RunSteps();
    outputs.reserve(plan_->outputs.size());
    for (const Slot slot : plan_->outputs) {
      outputs.push_back(frame_[slot].is_borrowed() ? frame_[slot].Clone() : frame_[slot]);
    }
  } catch (...) {
    frame_.Clear();
    if (profile != nullptr) profile->clear();
    throw;
  }
  frame_.Clear();
  return outputs;
}

bool Scheduler::IsHeavy(size_t step) const {
  if (plan_->steps[step].device != Plan::kHost) return false;  // It only queues work.
  int64_t elements = 0;
  for (const Slot slot : plan_->steps[step].inputs) elements += frame_[slot].size();
  return elements >= kHeavyElements;
}

void Scheduler::RunSteps() {
  waits_ = plan_->waits;
  uses_ = plan_->uses;
  ready_ = plan_->first_steps;
  first_failed_ = plan_->steps.size();
  failure_ = nullptr;
  while (HasReadyStep()) {
    heavy_.clear();
    while (HasReadyStep() && std::ssize(heavy_) < threads_->size()) {
      std::ranges::pop_heap(ready_, std::greater());
      const size_t step = ready_.back();
      ready_.pop_back();
      if (IsHeavy(step)) {
        heavy_.push_back(step);
      } else {
        Retire(step, TryLaunch(step, 0));
      }
    }
    RunTogether(heavy_);
  }
  frame_.Synchronize();
  if (failure_) std::rethrow_exception(failure_);
}

void Scheduler::RunTogether(std::span<const size_t> steps) {
  if (steps.empty()) return;
  std::vector<std::exception_ptr> failures(steps.size());
  const auto launch = [&](int64_t i) { failures[i] = TryLaunch(steps[i], static_cast<int>(i)); };
  threads_->ParallelFor(std::ssize(steps), std::cref(launch));
  for (size_t i = 0; i < steps.size(); ++i) Retire(steps[i], std::move(failures[i]));
}

std::exception_ptr Scheduler::TryLaunch(size_t step, int lane) noexcept {
  try {
    const Clock::time_point start = profile_ != nullptr ? Clock::now() : start_;
    frame_.Launch(step);
    if (profile_ != nullptr) {
      // A device's step is timed to the end of its work, not of its queueing.
      if (plan_->steps[step].device != Plan::kHost) frame_.Synchronize();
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
  const Step& step = plan_->steps[step_index];
  for (const Slot slot : step.inputs) {
    if (--uses_[slot] == 0) frame_.Release(slot);
  }
  for (Slot slot = step.output_starts.front(); slot < step.output_starts.back(); ++slot) {
    if (uses_[slot] == 0) frame_.Release(slot);
  }
  for (const size_t follower : step.followers) {
    if (--waits_[follower] > 0) continue;
    ready_.push_back(follower);
    std::ranges::push_heap(ready_, std::greater());
  }
}

}  // namespace sporadic
