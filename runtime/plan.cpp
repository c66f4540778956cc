#include "plan.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/registry.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_map>

#include "copy.h"

namespace sporadic {
namespace {

class Planner {
 public:
  /// Fills `plan`. The devices that it needs are added to `outermost`, which may be the same.
  Planner(Plan& plan, Plan& outermost, int64_t memory_limit, const Watch& watch)
      : plan_(plan), outermost_(outermost), memory_limit_(memory_limit), watch_(&watch) {}

  void Build(const FuncGraph& graph) && {
    DeviceIndex(FindDevice(kCpu));
    plan_.named_outputs = graph.outputs();
    for (const auto& node : graph.nodes()) {
      AssignSlots(*node);
      if (const auto* call = node->as<CNode>()) {
        Within([&] { return Describe(*call); }, [&] { AddCall(*call); });
      } else {
        AddSource(*node);
      }
    }
    for (const auto& [name, value] : graph.outputs()) {
      for (const Value part : PartsOf(value)) plan_.outputs.push_back(Use(SlotOf(part)));
      plan_.output_starts.push_back(plan_.outputs.size());
    }
    for (size_t step = 0; step < plan_.steps.size(); ++step) {
      if (plan_.waits[step] == 0) plan_.first_steps.push_back(step);
    }
    for (const Slot slot : plan_.variables) plan_.variable_devices.push_back(homes_[slot]);
    ChooseWeighedInputs();
    MarkLastUpdates();
  }

 private:
  Slot NewSlots(size_t count) {
    plan_.uses.resize(plan_.uses.size() + count);
    return plan_.uses.size() - count;
  }

  void AssignSlots(const AnfNode& node) {
    std::vector<Slot>& starts = output_starts_.emplace_back();
    for (const auto& output : node.outputs) starts.push_back(NewSlots(output.size()));
    starts.push_back(plan_.uses.size());
    step_of_node_.emplace_back();
  }

  Slot SlotOf(Value value) const {
    return output_starts_[value.node->id][value.output] + value.element;
  }

  Slot Use(Slot slot) {
    ++plan_.uses[slot];
    return slot;
  }

  void AddSource(const AnfNode& node) {
    const auto* parameter = node.as<Parameter>();
    for (size_t part = 0; part < node.outputs.size(); ++part) {
      const Value value = node.output(part);
      if (parameter == nullptr) {
        plan_.constants.emplace_back(SlotOf(value), value.abstract().value);
      } else {
        (parameter->is_variable() ? plan_.variables : plan_.inputs).push_back(SlotOf(value));
      }
    }
  }

  size_t DeviceIndex(const Device& device) {
    std::vector<const Device*>& devices = outermost_.devices;
    const size_t index = std::ranges::find(devices, &device) - devices.begin();
    if (index == devices.size()) {
      devices.push_back(&device);
      outermost_.budgets.push_back(std::make_shared<Budget>(device.memory(), memory_limit_));
    }
    return index;
  }

  void AddCall(const CNode& node) {
    const Device& device = FindDevice(node.device);
    if (node.primitive == CopyToDevice() && node.inputs[0][0].node->as<ValueNode>() != nullptr) {
      plan_.constants.emplace_back(
          SlotOf(node.output()),
          Transfer(node.inputs[0][0].abstract().value, device, device.memory()));
      return;
    }
    step_of_node_[node.id] = plan_.steps.size();
    plan_.waits.push_back(0);
    Step& step = plan_.steps.emplace_back();
    step.node = &node;
    step.primitive = &*node.primitive;
    watch_->Check();
    std::unique_ptr<KernelMod> kernel = FindKernel(node, node.device)();
    kernel->Init(InitContext(node, *outermost_.budgets[Plan::kHost], [this] { watch_->Check(); }));
    step.kernel = std::move(kernel);
    if (step.primitive->runs_bodies) AddBodies(step);
    step.device = DeviceIndex(device);
    step.output_starts = output_starts_[node.id];
    if (HasOwnState(*step.primitive)) {
      step.state = plan_.variables.size();
      plan_.variables.push_back(NewSlots(1));
    }
    ConnectInputs(step);
    NoteHomes(step);
    OrderAgainstUpdates(step);
  }

  void AddBodies(Step& step) {
    for (const auto& [attribute, body] : BodiesOf(*step.node)) {
      auto plan = std::make_unique<Plan>();
      Planner(*plan, outermost_, memory_limit_, *watch_).Build(*body);
      step.bodies.push_back({attribute, std::move(plan)});
    }
  }

  void ConnectInputs(Step& step) {
    for (size_t i = 0; i < step.node->inputs.size(); ++i) {
      step.input_starts.push_back(step.inputs.size());
      for (const Value value : step.node->inputs[i]) {
        Slot slot = SlotOf(value);
        if (step.primitive->stateful && step.primitive->inputs[i].resource) {
          step.updated.push_back(std::ranges::lower_bound(plan_.variables, slot) -
                                 plan_.variables.begin());
        } else if (step.primitive->stateful && IsVariable(value)) {
          slot = step.snapshots.emplace_back(slot, NewSlots(1)).second;
        }
        step.inputs.push_back(Use(slot));
        if (const auto producer = step_of_node_[value.node->id]) WaitFor(*producer);
      }
    }
    step.input_starts.push_back(step.inputs.size());
  }

  /// Placement has chosen where each variable lives, and left no copy between it and a node that
  /// works in that memory. One that no such node reads is on the host.
  void NoteHomes(const Step& step) {
    if (step.node->primitive == CopyToDevice()) return;
    for (size_t i = 0; i < step.node->inputs.size(); ++i) {
      if (step.primitive->inputs[i].shape_like) continue;
      for (const Value value : step.node->inputs[i]) {
        if (IsVariable(value)) homes_[SlotOf(value)] = step.device;
      }
    }
  }

  /// A stateful step runs alone: after all earlier steps have succeeded, and before all later ones.
  void OrderAgainstUpdates(const Step& step) {
    if (last_update_) WaitFor(*last_update_);
    if (!step.primitive->stateful) return;
    const size_t current = plan_.steps.size() - 1;
    for (size_t earlier = last_update_.value_or(0); earlier < current; ++earlier) WaitFor(earlier);
    last_update_ = current;
    plan_.is_stateful = true;
    plan_.updates_no_variable &= step.state && step.updated.empty();
  }

  void ChooseWeighedInputs() {
    // Constants and variables do not count: a request looks up a few rows of a large table.
    std::vector<bool> is_lasting(plan_.uses.size());
    for (const Slot slot : plan_.variables) is_lasting[slot] = true;
    for (const auto& [slot, constant] : plan_.constants) is_lasting[slot] = true;
    for (Step& step : plan_.steps) {
      // A device's step only queues work, and a body needs the workspace to itself.
      if (step.device != Plan::kHost || !step.bodies.empty()) continue;
      std::ranges::copy_if(step.inputs, std::back_inserter(step.weighed),
                           [&](Slot slot) { return !is_lasting[slot]; });
    }
  }

  void MarkLastUpdates() {
    std::vector<bool> is_read_later(plan_.uses.size());
    for (const Slot slot : plan_.outputs) is_read_later[slot] = true;
    for (Step& step : plan_.steps | std::views::reverse) {
      step.is_last_update = std::ranges::none_of(
          step.updated, [&](size_t variable) { return is_read_later[plan_.variables[variable]]; });
      for (const Slot slot : step.inputs) is_read_later[slot] = true;
      for (const auto& [variable, snapshot] : step.snapshots) is_read_later[variable] = true;
    }
  }

  /// Makes the newest step wait.
  void WaitFor(size_t earlier) {
    plan_.steps[earlier].followers.push_back(plan_.steps.size() - 1);
    ++plan_.waits.back();
  }

  Plan& plan_;
  Plan& outermost_;
  int64_t memory_limit_;
  const Watch* watch_;
  std::vector<std::vector<Slot>> output_starts_;
  std::vector<std::optional<size_t>> step_of_node_;
  std::optional<size_t> last_update_;
  std::unordered_map<Slot, size_t> homes_;
};

}  // namespace

Plan MakePlan(const FuncGraph& placed, int64_t memory_limit, const Watch& watch) {
  Plan plan;
  Planner(plan, plan, memory_limit, watch).Build(placed);
  return plan;
}

Plan MakePlan(const FuncGraph& placed, const Plan& beside, const Watch& watch) {
  Plan plan;
  plan.devices = beside.devices;
  plan.budgets = beside.budgets;
  Planner(plan, plan, 0, watch).Build(placed);
  if (plan.devices != beside.devices) Fail(ErrorKind::kInternal, "it needs another device");
  return plan;
}

}  // namespace sporadic
