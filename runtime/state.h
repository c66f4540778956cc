#pragma once

#include <sporadic/internal/fork.h>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "binding.h"
#include "plan.h"
#include "waiting_line.h"

namespace sporadic {

/// A session's variables and random streams, for any thread. Where runs update them, all users take
/// turns. Otherwise nobody waits: a run keeps the values that it started with.
class State {
 public:
  /// `plan` is that of `graph`, and outlives this.
  State(const FuncGraph& graph, const Plan& plan) : State(InitialValues(graph), plan) {}

  /// The tensors for `Plan::variables`, as long as it lives.
  class Lease {
   public:
    Lease(State& state, const Watch& watch);
    std::span<Tensor> variables() const { return variables_ ? *variables_ : std::span<Tensor>(); }

   private:
    std::optional<WaitingLine::Turn> turn_;
    std::shared_ptr<std::vector<Tensor>> variables_;
  };

  /// As `Session` describes them.
  TensorMap Get();
  void Set(const TensorMap& values) { Assign(AtHome(WithoutTraining(values))); }
  void Restore(const TensorMap& saved);

 private:
  State(const TensorMap& initial, const Plan& plan);
  static TensorMap InitialValues(const FuncGraph& graph);

  const Device& HomeOf(size_t variable) const {
    return *plan_->devices[plan_->variable_devices[variable]];
  }
  TensorMap WithoutTraining(const TensorMap& values) const;
  /// The parts of `values`, each in the memory where it lives. Those left out are undefined.
  std::vector<Tensor> AtHome(const TensorMap& values) const;
  void Assign(std::vector<Tensor> parts);

  const Plan* plan_;
  const Binding binding_;
  WaitingLine line_;
  ForkSafe<std::mutex> mutex_;  // For the pointer below.
  std::shared_ptr<std::vector<Tensor>> variables_;
};

}  // namespace sporadic
