#include "state.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/internal/training_state.h>

#include <algorithm>

#include "copy.h"

namespace sporadic {

State::Lease::Lease(State& state, const Watch& watch) {
  if (state.plan_->is_stateful && turn.emplace(state.line_, watch).follows_abandoned()) {
    Fail(
        "this process was forked while another thread was using the session's state, which may "
        "be half updated; make a new session");
  }
  const std::scoped_lock lock(state.mutex_);
  variables = state.variables_;
}

State::State(const TensorMap& initial, const Plan& plan)
    : plan_(&plan),
      binding_(Binding::OfState(initial)),
      variables_(std::make_shared<std::vector<Tensor>>(AtHome(initial))),
      is_shared_(plan.updates_no_variable) {}

State::Variables State::Shared() {
  const std::scoped_lock lock(mutex_);
  return is_shared_ ? variables_ : nullptr;
}

void State::StopSharing() {
  const std::scoped_lock lock(mutex_);
  // The runs that are under way keep the old list.
  if (is_shared_) variables_ = std::make_shared<std::vector<Tensor>>(*variables_);
  is_shared_ = false;
}

/// In the order of `Plan::variables`.
TensorMap State::InitialValues(const FuncGraph& graph) {
  TensorMap values;
  for (const auto& node : graph.nodes()) {
    if (const auto* parameter = node->as<Parameter>();
        parameter != nullptr && parameter->initial_value) {
      values.Add(node->name, *parameter->initial_value);
    }
    if (const auto* call = node->as<CNode>(); call != nullptr && HasOwnState(*call->primitive)) {
      values.Add(node->name, Within([&] { return Describe(*call); },
                                    [&] { return call->primitive->initial_state(call->attrs); }));
    }
  }
  return values;
}

TensorMap State::Get(const Watch& watch) {
  const Lease lease(*this, watch);
  std::vector<Tensor> parts;
  for (const Tensor& part : *lease.variables) {
    parts.push_back(Transfer(part, HomeOf(parts.size()), HostMemory()));
  }
  return binding_.Name(parts);
}

void State::Restore(const TensorMap& saved, const Watch& watch) {
  std::vector<Tensor> parts = AtHome(WithoutTraining(saved));
  binding_.ExpectAll(parts);
  Assign(std::move(parts), watch);
}

TensorMap State::WithoutTraining(const TensorMap& values) const {
  // Nothing in a stream's name tells what it is. But if all is there, it is no misspelling.
  const auto is_known = [&](const TensorMap::Entry& entry) { return binding_.Has(entry.first); };
  const size_t known = std::ranges::count_if(values, is_known);
  const bool is_whole = known > 0 && known == binding_.size();
  const std::set<std::string> listed = ListedForTraining(values);
  TensorMap kept;
  for (const auto& [name, value] : values) {
    const std::optional<std::string> trained = VariableTrainedWith(name);
    const bool is_for_training =
        listed.contains(name) ||
        (trained ? binding_.Has(*trained) : is_whole && CanBeRandomStream(value));
    if (binding_.Has(name) || !is_for_training) kept.Add(name, value);
  }
  return kept;
}

std::vector<Tensor> State::AtHome(const TensorMap& values) const {
  std::vector<Tensor> parts = binding_.Flatten(values);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].defined()) parts[i] = Transfer(parts[i], HomeOf(i), HomeOf(i).memory());
    if (parts[i].is_borrowed()) parts[i] = parts[i].Clone();
  }
  return parts;
}

void State::Assign(std::vector<Tensor> parts, const Watch& watch) {
  auto other = std::make_shared<std::vector<Tensor>>(std::move(parts));
  const Lease lease(*this, watch);
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < other->size(); ++i) {
    if (!(*other)[i].defined()) (*other)[i] = (*variables_)[i];
  }
  variables_.swap(other);
}

}  // namespace sporadic
