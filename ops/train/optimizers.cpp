#include <sporadic/internal/node.h>
#include <sporadic/internal/scalar_math.h>
#include <sporadic/internal/training_state.h>
#include <sporadic/ops/train.h>
#include <sporadic/train.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "definition.h"

namespace sporadic {
namespace {

/// A variable that an optimiser keeps, of the trained one's dtype and shape unless it counts steps.
struct SlotDef {
  std::string_view suffix;
  double initial = 0;
  bool is_count = false;
};

/// An optimiser as the operators that carry it out.
struct Method {
  PrimitivePtr dense;
  PrimitivePtr sparse;
  LearningRate learning_rate;
  std::vector<SlotDef> slots = {};
  Attrs attrs = {};
};

Method MethodOf(const Sgd& sgd) {
  if (sgd.momentum == 0) {
    if (sgd.nesterov) Fail("nesterov needs a momentum");
    return {.dense = kPrimApplyGradientDescent,
            .sparse = kPrimSparseApplyGradientDescent,
            .learning_rate = sgd.learning_rate,
            .attrs = {{"weight_decay", sgd.weight_decay}}};
  }
  return {.dense = kPrimApplyMomentum,
          .sparse = kPrimSparseApplyMomentum,
          .learning_rate = sgd.learning_rate,
          .slots = {{"_sgd_momentum"}},
          .attrs = {{"momentum", sgd.momentum},
                    {"use_nesterov", sgd.nesterov},
                    {"weight_decay", sgd.weight_decay}}};
}

Method MethodOf(const Adagrad& adagrad) {
  const double initial = adagrad.initial_accumulator;
  if (initial < 0 || !std::isfinite(initial))
    Fail("initial_accumulator = {} is outside [0, inf)", initial);
  return {.dense = kPrimApplyAdagrad,
          .sparse = kPrimSparseApplyAdagrad,
          .learning_rate = adagrad.learning_rate,
          .slots = {{"_adagrad_accum", initial}},
          .attrs = {{"epsilon", adagrad.epsilon}, {"weight_decay", adagrad.weight_decay}}};
}

Method MethodOf(const Adam& adam) {
  return {.dense = kPrimApplyAdam,
          .sparse = kPrimSparseApplyAdam,
          .learning_rate = adam.learning_rate,
          .slots = {{"_adam_m"}, {"_adam_v"}, {.suffix = "_adam_step", .is_count = true}},
          .attrs = {{"beta1", adam.beta1},
                    {"beta2", adam.beta2},
                    {"epsilon", adam.epsilon},
                    {"weight_decay", adam.weight_decay},
                    {"decoupled", adam.decoupled}}};
}

/// The steps of one variable. They take several additions to the graph, so they are checked first.
class TrainedVariable {
 public:
  TrainedVariable(Value variable, const Optimizer& optimizer)
      : variable_(variable),
        method_(std::visit([](const auto& chosen) { return MethodOf(chosen); }, optimizer)) {
    if (!variable.defined()) Fail("a variable to train is undefined");
    if (!IsVariable(variable) || variable.node->outputs.size() != 1)
      Fail("{} is not a dense variable, so it cannot be trained", Quote(ToString(variable)));
  }

  /// Refuses what `AddStep` would.
  void Check(const Gradient& gradient) const {
    Within("a step of " + Quote(variable_.node->name), [&] {
      std::vector<std::vector<Abstract>> inputs{{variable_.abstract()}};
      for (const SlotDef& slot : method_.slots) inputs.push_back({AbstractOf(slot)});
      inputs.push_back({AbstractRate()});
      inputs.push_back({Own(gradient.values, "the gradient")});
      if (gradient.rows.defined()) inputs.push_back({Own(gradient.rows, "the gradient's rows")});
      Inference(*PrimitiveFor(gradient), method_.attrs, std::move(inputs)).Run();
    });
  }

  void AddStep(const Gradient& gradient) const {
    FuncGraph& graph = variable_.graph();
    std::vector<Argument> inputs{variable_};
    for (const SlotDef& slot : method_.slots) {
      const AnfNode* const kept = graph.Find(NameOf(slot));
      inputs.emplace_back(kept != nullptr ? kept->output()
                                          : graph.Variable(NameOf(slot), InitialValue(slot)));
    }
    const auto* const rate = std::get_if<Value>(&method_.learning_rate);
    inputs.emplace_back(rate != nullptr ? *rate : graph.Constant("", AbstractRate().value));
    inputs.emplace_back(gradient.values);
    if (gradient.rows.defined()) inputs.emplace_back(gradient.rows);
    graph.Apply(PrimitiveFor(gradient), std::move(inputs), method_.attrs);
  }

 private:
  PrimitivePtr PrimitiveFor(const Gradient& gradient) const {
    return gradient.rows.defined() ? method_.sparse : method_.dense;
  }

  const Abstract& Own(Value value, std::string_view role) const {
    if (!value.defined()) Fail("{} is undefined", role);
    if (&value.graph() != &variable_.graph()) Fail("{} belongs to another graph", role);
    return value.abstract();
  }

  Abstract AbstractRate() const {
    if (const auto* rate = std::get_if<Value>(&method_.learning_rate))
      return Own(*rate, "the learning rate");
    return {DType::kFloat64, {}, Tensor::Scalar(std::get<double>(method_.learning_rate))};
  }

  std::string NameOf(const SlotDef& slot) const {
    return variable_.node->name + std::string(slot.suffix);
  }

  Abstract AbstractOf(const SlotDef& slot) const {
    const AnfNode* const kept = variable_.graph().Find(NameOf(slot));
    if (kept == nullptr) return slot.is_count ? Abstract{DType::kInt64, {}} : variable_.abstract();
    if (kept->outputs.size() != 1 || !IsVariable(kept->output()))
      Fail("the name {} is taken, and not by a dense variable", Quote(kept->name));
    return kept->output().abstract();
  }

  Tensor InitialValue(const SlotDef& slot) const {
    const Abstract abstract = AbstractOf(slot);
    Tensor value = Tensor::Zeros(abstract.dtype, abstract.shape);
    if (slot.initial == 0) return value;
    Dispatch<kWorkingFloats>(value.dtype(), [&]<class Float>() {
      std::ranges::fill(value.mutable_values<Float>(), static_cast<Float>(slot.initial));
    });
    return value;
  }

  Value variable_;
  Method method_;
};

}  // namespace

std::optional<std::string> VariableTrainedWith(const std::string& name) {
  for (const Method& method :
       {MethodOf(Sgd{.momentum = 1}), MethodOf(Adagrad()), MethodOf(Adam())}) {
    for (const SlotDef& slot : method.slots) {
      if (name.ends_with(slot.suffix)) return name.substr(0, name.size() - slot.suffix.size());
    }
  }
  return std::nullopt;
}

void ApplyGradient(Value variable, const Gradient& gradient, const Optimizer& optimizer) {
  const TrainedVariable trainee(variable, optimizer);
  trainee.Check(gradient);
  trainee.AddStep(gradient);
}

void Minimize(Value loss, const std::vector<Value>& variables, const Optimizer& optimizer) {
  if (variables.empty()) Fail("there is no variable to train");
  std::vector<TrainedVariable> trainees;
  std::set<const AnfNode*> seen;
  for (const Value variable : variables) {
    // The variable stands in for its gradient, which will have its dtype and shape.
    trainees.emplace_back(variable, optimizer).Check({variable});
    if (!seen.insert(variable.node).second)
      Fail("the variable {} is given twice", Quote(variable.node->name));
  }
  const std::vector<Gradient> gradients = RowSparseGradients(loss, variables);
  for (size_t i = 0; i < trainees.size(); ++i) trainees[i].AddStep(gradients[i]);
}

}  // namespace sporadic
