#pragma once

#include <sporadic/internal/fork.h>

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "binding.h"
#include "journal.h"
#include "plan.h"
#include "waiting_line.h"

namespace sporadic {

/// A session's variables and random streams, for any thread. Where runs change them, all users take
/// turns. Otherwise nobody waits: a run keeps the values that it started with.
class State {
 public:
  /// `plan` is that of `graph`, and outlives this.
  State(const FuncGraph& graph, const Plan& plan) : State(InitialValues(graph), plan) {}

  /// Returns `run(variables, are_shared)`, with the tensors for `Plan::variables`. A random node
  /// may never draw, as in a dropout that is turned off, so runs share them until one does.
  template <class Run>
  TensorMap Lend(const Watch& watch, const Run& run) {
    if (binding_.size() == 0 && !plan_->is_stateful) return run({}, true);
    try {
      if (const Variables shared = Shared()) return run(*shared, true);
    } catch (const Journal::NeedsTurn&) {
      StopSharing();
    }
    const Lease lease(*this, watch);
    return run(*lease.variables, false);
  }

  /// As `Session` describes them.
  TensorMap Get(const Watch& watch);
  void Set(const TensorMap& values, const Watch& watch) {
    Assign(AtHome(WithoutTraining(values)), watch);
  }
  void Restore(const TensorMap& saved, const Watch& watch);

 private:
  using Variables = std::shared_ptr<std::vector<Tensor>>;

  /// No run changes the variables, but its holder's, as long as it lives.
  struct Lease {
    Lease(State& state, const Watch& watch);

    std::optional<WaitingLine::Turn> turn;
    Variables variables;
  };

  State(const TensorMap& initial, const Plan& plan);
  static TensorMap InitialValues(const FuncGraph& graph);

  /// Null if runs take turns.
  Variables Shared();
  void StopSharing();

  const Device& HomeOf(size_t variable) const {
    return *plan_->devices[plan_->variable_devices[variable]];
  }
  TensorMap WithoutTraining(const TensorMap& values) const;
  /// The parts of `values`, each in the memory where it lives. Those left out are undefined.
  std::vector<Tensor> AtHome(const TensorMap& values) const;
  void Assign(std::vector<Tensor> parts, const Watch& watch);

  const Plan* plan_;
  const Binding binding_;
  WaitingLine line_;
  ForkSafe<std::mutex> mutex_;  // For the two below.
  Variables variables_;
  bool is_shared_;
};

}  // namespace sporadic
