#pragma once

#include <sporadic/session.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

// Each check takes gradients with the `tested` options, and throws an `Error` if they are wrong.

namespace sporadic::kit {

/// A function of some tensors, at one point.
struct Differentiable {
  /// Gets a value for each of `inputs`. Only its float results count.
  std::function<std::vector<Value>(const std::vector<Value>&)> build;
  std::vector<Tensor> inputs;
  std::vector<std::string> names;   ///< Of the inputs, for messages.
  std::set<size_t> variables = {};  ///< The inputs that must be variables.
  std::string home = "cpu";         ///< The device whose results are trusted.
};

/// Whether each of its steps has a gradient rule.
bool HasGradients(const Differentiable& function);

/// Compares the gradients for the float inputs with differences: dense and row-sparse
/// ones, with all shapes known, only ranks, and nothing.
SPORADIC_API void ExpectGradientsMatchDifferences(const Differentiable& function,
                                                  const SessionOptions& tested);

/// Compares the gradients with those at the same point in float64.
void ExpectGradientsSurviveRounding(const Differentiable& function, const SessionOptions& tested);

}  // namespace sporadic::kit
