#pragma once

#include <sporadic/gradient.h>

#include <variant>
#include <vector>

// Optimisers. They add nodes that update variables in place, so each run of the graph is one step
// of training. What they remember is in further variables, and so part of a session's state.
// `weight_decay` times a variable joins its gradient. A row-sparse step decays only its rows.

namespace sporadic {

/// A number, or a float32 or float64 scalar of the graph, which may be fed or computed.
using LearningRate = std::variant<double, Value>;

/// With momentum, it keeps `w_sgd_momentum` for the variable `w`.
struct Sgd {
  LearningRate learning_rate = 0.01;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

/// For the variable `w`, it keeps `w_adagrad_accum`.
struct Adagrad {
  LearningRate learning_rate = 0.01;
  double initial_accumulator = 0;
  double epsilon = 1e-10;
  double weight_decay = 0;
};

/// For the variable `w`, it keeps `w_adam_m`, `w_adam_v` and `w_adam_step`. A row-sparse step is
/// lazy: the other rows and their moments stay as they are.
struct Adam {
  LearningRate learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  bool decoupled = false;  ///< The decay shrinks the variable itself instead, as in AdamW.
};

using Optimizer = std::variant<Sgd, Adagrad, Adam>;

/// Adds a step of `variable` against `gradient`, whose rows may repeat. Nodes that are added later
/// see the new value. Several steps of one variable share what their kind of optimiser keeps.
SPORADIC_API void ApplyGradient(Value variable, const Gradient& gradient,
                                const Optimizer& optimizer);

/// Adds the `RowSparseGradients` of the sum of `loss`, and then a step of each variable. Like
/// `ApplyGradient`, it leaves the graph unchanged if it refuses.
SPORADIC_API void Minimize(Value loss, const std::vector<Value>& variables,
                           const Optimizer& optimizer);

}  // namespace sporadic
