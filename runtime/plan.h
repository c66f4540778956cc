#pragma once

#include <sporadic/graph.h>
#include <sporadic/kernel.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "budget.h"
#include "watch.h"

namespace sporadic {

/// The place of one tensor in a run's frame.
using Slot = size_t;

struct Plan;

struct BodyPlan {
  std::string attribute;
  std::unique_ptr<const Plan> plan;
};

/// One node, ready to launch.
struct Step {
  const CNode* node = nullptr;
  const Primitive* primitive = nullptr;
  std::unique_ptr<const KernelMod> kernel;
  size_t device = 0;  ///< In `Plan::devices`.

  /// The slots of all inputs; those of declared input i start at `input_starts[i]`.
  std::vector<Slot> inputs;
  std::vector<size_t> input_starts;
  /// Outputs have consecutive slots: those of output i are from element i up to element i + 1.
  std::vector<Slot> output_starts;
  /// (variable, slot): a stateful node reads a snapshot, since it may be updating that variable.
  std::vector<std::pair<Slot, Slot>> snapshots;

  /// The node's own state, in `Plan::variables`.
  std::optional<size_t> state;
  /// The variables that it may update, likewise, and whether no later step or output reads them.
  std::vector<size_t> updated;
  bool is_last_update = false;

  /// The steps that wait for this one, once for each reason.
  std::vector<size_t> followers;
  /// The inputs whose sizes tell its work, if it may run beside other steps.
  std::vector<Slot> weighed;

  std::vector<BodyPlan> bodies;
};

/// A placed graph, flattened. It refers to that graph, and is shared by all runs.
struct Plan {
  static constexpr size_t kHost = 0;

  /// A body's plan has neither of these two: it uses those of the outermost one.
  std::vector<const Device*> devices;                  ///< The CPU comes first.
  std::vector<std::shared_ptr<const Budget>> budgets;  ///< By device. They outlive the kernels.
  std::vector<Step> steps;                             ///< In graph order.
  std::vector<int> waits;           ///< By step: how often it is among others' followers.
  std::vector<size_t> first_steps;  ///< Those that wait for none, ascending.
  std::vector<int> uses;            ///< By slot: how many inputs and graph outputs read it.
  bool is_stateful = false;
  bool updates_no_variable = true;  ///< Whether no step changes more than a state of its own.

  std::vector<std::pair<Slot, Tensor>> constants;
  /// These three hold the slots of each part, in graph order.
  std::vector<Slot> inputs;
  std::vector<Slot> variables;  ///< The nodes' own states count as variables.
  std::vector<Slot> outputs;
  std::span<const FuncGraph::NamedValue> named_outputs;
  std::vector<size_t> output_starts{0};  ///< Where each of those starts in `outputs`; then the end.
  std::vector<size_t> variable_devices;  ///< In `devices`: whose memory each variable lives in.
};

/// Makes and initialises the kernels, and uploads the constants that devices need.
Plan MakePlan(const FuncGraph& placed, int64_t memory_limit, const Watch& watch);
/// The same, on the devices and within the budgets of `beside`, whose workspace it can then use.
Plan MakePlan(const FuncGraph& placed, const Plan& beside, const Watch& watch);

}  // namespace sporadic
