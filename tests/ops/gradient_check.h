#pragma once

#include <functional>
#include <set>
#include <vector>

#include "support/support.h"

namespace sporadic::test {

/// A function of some tensors, at one point.
struct Differentiable {
  /// Gets a value for each of `inputs`. Only its float results count.
  std::function<std::vector<Value>(const std::vector<Value>&)> build;
  std::vector<Tensor> inputs;
  std::set<size_t> variables = {};  ///< The inputs that must be variables.
};

/// Compares the gradients for the float64 inputs with central differences on the CPU: dense and
/// row-sparse ones, on the tested device, with all shapes known, only ranks, and nothing.
void ExpectGradientsMatchDifferences(const Differentiable& function);

/// Compares the gradients in `dtype`, which must hold the inputs exactly, with those in float64.
void ExpectGradientsSurviveRounding(const Differentiable& function, DType dtype);

}  // namespace sporadic::test
