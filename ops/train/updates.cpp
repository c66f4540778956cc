#include <sporadic/internal/updates.h>
#include <sporadic/ops/train.h>

#include <cmath>

#include "definition.h"

namespace sporadic {
namespace {

constexpr TypeRule kTrainedData{kFloat32Or64, "T"};

InputDef Resource(std::string name, TypeRule type = kTrainedData, RankRange rank = {}) {
  return {.name = std::move(name), .type = type, .rank = rank, .resource = true};
}

void InferAssign(InferContext& context) {
  const auto [variable, value] = context.inputs<2>();
  MergeShapes(value.shape, "the shape of value", variable.shape, "that of the variable");
}

void ExpectSoundConstants(const InferContext& context, const Operand& lr) {
  if (lr.value.defined() && !std::isfinite(NumberIn(lr.value)))
    Fail("lr = {} is not finite", NumberIn(lr.value));
  for (const auto& [name, attr] : context.attrs()) {
    if (!std::holds_alternative<double>(attr)) continue;
    const double number = std::get<double>(attr);
    const double limit = name.starts_with("beta") ? 1 : INFINITY;
    const bool is_within = number >= 0 && number < limit;
    if (!is_within) Fail("{} = {} is outside [0, {})", name, number, limit);
  }
}

template <UpdateRule kRule>
void InferUpdate(InferContext& context) {
  constexpr UpdateInputs kAt(kRule);
  ExpectSoundConstants(context, context.input(kAt.lr));
  const Shape& whole = context.input(0).shape;
  for (size_t i = 1; i <= kAt.slots; ++i) {
    const Operand& slot = context.input(i);
    MergeShapes(slot.shape, "the shape of " + slot.name, whole, "that of var");
  }
  const bool is_sparse = context.primitive().inputs.size() > kAt.indices;
  Shape updated = whole;
  if (is_sparse) updated[0] = context.input(kAt.indices).dim(0);
  MergeShapes(context.input(kAt.grad).shape, "the shape of grad", updated,
              is_sparse ? "that of a row of var for each of indices" : "that of var");
}

/// Completes an update that has declared its variables.
template <UpdateRule kRule>
Primitive DenseUpdate(Primitive update) {
  update.inputs.push_back(ShapeInput("lr", {kFloat32Or64}, Rank(0)));
  update.inputs.push_back({"grad", kTrainedData});
  update.attrs.push_back({"weight_decay", AttrType::kFloat, 0.0});
  update.details += " Before all that, `grad += weight_decay * var`.";
  if (kRule == UpdateRule::kAdam) {
    update.attrs.push_back(Flag("decoupled"));
    update.details += " If `decoupled`, `var *= 1 - lr * weight_decay` instead, which is AdamW.";
  }
  update.stateful = true;
  update.infer = InferUpdate<kRule>;
  return update;
}

Primitive RowSparseForm(Primitive update, std::string summary, std::string_view more_details,
                        std::string differences) {
  update.summary = std::move(summary);
  update.details = fmt::format(
      "`{}` on the rows `indices` of `var`, where `grad[k]` is for row `indices[k]`. The gradients "
      "of a row that repeats are summed first, in a fixed order. The other rows do not decay, and "
      "the cost does not depend on their number."
      " If an index is refused, no variable changes.{}",
      update.name, more_details);
  update.differences = std::move(differences);
  update.name = "Sparse" + update.name;
  update.inputs[0].rank.min = 1;
  update.inputs.push_back({"indices", kIndexType, Rank(1)});
  return update;
}

Attrs AttrsOf(ops::Momentum momentum) {
  return {{"momentum", momentum.momentum}, {"use_nesterov", momentum.use_nesterov}};
}

Attrs AttrsOf(ops::AdamConstants constants) {
  return {{"beta1", constants.beta1}, {"beta2", constants.beta2}, {"epsilon", constants.epsilon}};
}

}  // namespace

Pace Pace::Of(const CNode& node, const Tensor& lr) {
  const std::vector<InputDef>& defs = node.primitive->inputs;
  for (size_t later = 1; defs[later].resource; ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier) {
      if (!node.inputs[earlier][0].is(node.inputs[later][0])) continue;
      Fail("{} and {} name the same variable", defs[earlier].name, defs[later].name);
    }
  }
  const auto number = [&](std::string_view name) {
    const auto found = node.attrs.find(name);
    return found == node.attrs.end() ? 0 : std::get<double>(found->second);
  };
  const auto flag = [&](std::string_view name) {
    const auto found = node.attrs.find(name);
    return found != node.attrs.end() && std::get<bool>(found->second);
  };
  return {.rate = NumberIn(lr),
          .epsilon = number("epsilon"),
          .beta1 = number(node.attrs.contains("momentum") ? "momentum" : "beta1"),
          .beta2 = number("beta2"),
          .is_nesterov = flag("use_nesterov"),
          .decay = flag("decoupled") ? 0 : number("weight_decay"),
          .shrink = flag("decoupled") ? NumberIn(lr) * number("weight_decay") : 0};
}

GVAR_DEF(PrimitivePtr, kPrimAssign,
         Primitive{.name = "Assign",
                   .summary = "Gives a variable a new value, of the same dtype and shape.",
                   .details = "Later nodes that name the variable see the new value. What has "
                              "already been read of it stays as it was.",
                   .differences = "MindSpore also gives the value as an output.",
                   .inputs = {Resource("variable", kAnyData), {"value", kAnyData}},
                   .outputs = {},
                   .stateful = true,
                   .infer = InferAssign});

GVAR_DEF(PrimitivePtr, kPrimApplyGradientDescent,
         DenseUpdate<UpdateRule::kGradientDescent>(
             {.name = "ApplyGradientDescent",
              .summary = "A step of gradient descent, in place.",
              .details = "`var -= lr * grad`.",
              .differences = "MindSpore calls `lr` and `grad` `alpha` and `delta`.",
              .inputs = {Resource("var")},
              .outputs = {}}));

GVAR_DEF(PrimitivePtr, kPrimApplyMomentum,
         DenseUpdate<UpdateRule::kMomentum>(
             {.name = "ApplyMomentum",
              .summary = "A step of gradient descent with momentum, in place.",
              .details = "`accum = momentum * accum + grad`, and then `var -= lr * accum`. With "
                         "`use_nesterov`, `var -= lr * (grad + momentum * accum)`.",
              .differences = "In MindSpore and TensorFlow, `momentum` is an input.",
              .inputs = {Resource("var"), Resource("accum")},
              .outputs = {},
              .attrs = {{"momentum", AttrType::kFloat, 0.9}, Flag("use_nesterov")}}));

GVAR_DEF(
    PrimitivePtr, kPrimApplyAdagrad,
    DenseUpdate<UpdateRule::kAdagrad>(
        {.name = "ApplyAdagrad",
         .summary = "A step of Adagrad, in place.",
         .details = "`accum += grad^2`, and then `var -= lr * grad / (sqrt(accum) + epsilon)`.",
         .differences = "With `epsilon`, it is the `ApplyAdagradV2` of TensorFlow and MindSpore.",
         .inputs = {Resource("var"), Resource("accum")},
         .outputs = {},
         .attrs = {{"epsilon", AttrType::kFloat, 1e-10}}}));

GVAR_DEF(
    PrimitivePtr, kPrimApplyAdam,
    DenseUpdate<UpdateRule::kAdam>(
        {.name = "ApplyAdam",
         .summary = "A step of Adam, in place.",
         .details = "`step += 1`, `m += (1 - beta1) * (grad - m)` and "
                    "`v += (1 - beta2) * (grad^2 - v)`. Then `var -= lr * m / (1 - beta1^step) "
                    "/ (sqrt(v / (1 - beta2^step)) + epsilon)`.",
         .differences = "TensorFlow, and MindSpore's `Adam`, take the powers of the betas "
                        "instead of `step`, and add `epsilon` before `v` is corrected. The "
                        "formula here is PyTorch's.",
         .inputs = {Resource("var"), Resource("m"), Resource("v"),
                    Resource("step", kInt64Type, Rank(0))},
         .outputs = {},
         .attrs = {{"beta1", AttrType::kFloat, 0.9},
                   {"beta2", AttrType::kFloat, 0.999},
                   {"epsilon", AttrType::kFloat, 1e-8}}}));

GVAR_DEF(PrimitivePtr, kPrimSparseApplyGradientDescent,
         RowSparseForm(*kPrimApplyGradientDescent,
                       "A step of gradient descent on some rows, in place.", "", ""));

GVAR_DEF(PrimitivePtr, kPrimSparseApplyMomentum,
         RowSparseForm(*kPrimApplyMomentum, "A lazy step with momentum on some rows, in place.",
                       " It is lazy: the other rows do not move.",
                       "TensorFlow takes a step for each repeat of a row."));

GVAR_DEF(PrimitivePtr, kPrimSparseApplyAdagrad,
         RowSparseForm(*kPrimApplyAdagrad, "A step of Adagrad on some rows, in place.", "",
                       "TensorFlow takes a step for each repeat of a row. In MindSpore, `lr` is an "
                       "attribute."));

GVAR_DEF(PrimitivePtr, kPrimSparseApplyAdam,
         RowSparseForm(*kPrimApplyAdam, "A lazy step of Adam on some rows, in place.",
                       " It is lazy: the other rows do not move and their moments do not decay, as "
                       "they would in a dense step with a gradient of 0. `step` counts every run.",
                       "MindSpore's nearest is `FusedSparseLazyAdam`."));

namespace ops {

void Assign(Value variable, ValueLike value, NodeOptions options) {
  AddNode(kPrimAssign, {variable, value}, std::move(options));
}

void ApplyGradientDescent(Value var, ValueLike lr, ValueLike grad, NodeOptions options) {
  AddNode(kPrimApplyGradientDescent, {var, lr, grad}, std::move(options));
}

void SparseApplyGradientDescent(Value var, ValueLike lr, ValueLike grad, ValueLike indices,
                                NodeOptions options) {
  AddNode(kPrimSparseApplyGradientDescent, {var, lr, grad, indices}, std::move(options));
}

void ApplyMomentum(Value var, Value accum, ValueLike lr, ValueLike grad, Momentum momentum,
                   NodeOptions options) {
  AddNode(kPrimApplyMomentum, {var, accum, lr, grad}, std::move(options), AttrsOf(momentum));
}

void SparseApplyMomentum(Value var, Value accum, ValueLike lr, ValueLike grad, ValueLike indices,
                         Momentum momentum, NodeOptions options) {
  AddNode(kPrimSparseApplyMomentum, {var, accum, lr, grad, indices}, std::move(options),
          AttrsOf(momentum));
}

void ApplyAdagrad(Value var, Value accum, ValueLike lr, ValueLike grad, double epsilon,
                  NodeOptions options) {
  AddNode(kPrimApplyAdagrad, {var, accum, lr, grad}, std::move(options), {{"epsilon", epsilon}});
}

void SparseApplyAdagrad(Value var, Value accum, ValueLike lr, ValueLike grad, ValueLike indices,
                        double epsilon, NodeOptions options) {
  AddNode(kPrimSparseApplyAdagrad, {var, accum, lr, grad, indices}, std::move(options),
          {{"epsilon", epsilon}});
}

void ApplyAdam(Value var, const Moments& moments, ValueLike lr, ValueLike grad,
               AdamConstants constants, NodeOptions options) {
  AddNode(kPrimApplyAdam, {var, moments.m, moments.v, moments.step, lr, grad}, std::move(options),
          AttrsOf(constants));
}

void SparseApplyAdam(Value var, const Moments& moments, ValueLike lr, ValueLike grad,
                     ValueLike indices, AdamConstants constants, NodeOptions options) {
  AddNode(kPrimSparseApplyAdam, {var, moments.m, moments.v, moments.step, lr, grad, indices},
          std::move(options), AttrsOf(constants));
}

}  // namespace ops
}  // namespace sporadic
