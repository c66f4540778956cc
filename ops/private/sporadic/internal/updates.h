#pragma once

#include <sporadic/internal/scalar_math.h>
#include <sporadic/ir.h>

#include <cmath>

// What the optimisers' operators compute, on every device.

namespace sporadic {

enum class UpdateRule : uint8_t { kGradientDescent, kMomentum, kAdagrad, kAdam };

/// Where an update has its inputs. It starts with `var` and its slots, which have one shape.
struct UpdateInputs {
  static constexpr size_t kStep = 3;  ///< Of Adam.

  constexpr explicit UpdateInputs(UpdateRule rule)
      : slots(rule == UpdateRule::kAdam              ? 2
              : rule == UpdateRule::kGradientDescent ? 0
                                                     : 1),
        lr(rule == UpdateRule::kAdam ? kStep + 1 : slots + 1) {}

  size_t slots;
  size_t lr;
  size_t grad = lr + 1;
  size_t indices = lr + 2;
};

/// The number in a float32 or float64 scalar on the host.
inline double NumberIn(const Tensor& scalar) {
  return Dispatch<kWorkingFloats>(
      scalar.dtype(), [&]<class Float>() -> double { return scalar.values<Float>()[0]; });
}

/// The numbers that are the same for all elements of one step.
struct Pace {
  /// Refuses a node that names one variable twice.
  SPORADIC_API static Pace Of(const CNode& node, const Tensor& lr);

  /// With Adam's corrections for moments that started at 0. Steps count from 1.
  constexpr Pace AtStep(int64_t step) const {
    Pace pace = *this;
    pace.rate /= 1 - std::pow(beta1, static_cast<double>(step));
    pace.root_scale = 1 / std::sqrt(1 - std::pow(beta2, static_cast<double>(step)));
    return pace;
  }

  double rate = 0;
  double epsilon = 0;
  double beta1 = 0;  ///< Or the momentum.
  double beta2 = 0;
  bool is_nesterov = false;
  double decay = 0;   ///< The share of `var` that joins its gradient.
  double shrink = 0;  ///< The share that it loses besides.
  double root_scale = 1;
};

/// The step of one element. A rule does not touch the slots that it lacks.
template <UpdateRule kRule, class Float>
[[gnu::always_inline]] constexpr void Descend(const Pace& pace, Float grad, Float& var,
                                              Float& first, Float& second) {
  const auto rate = static_cast<Float>(pace.rate);
  const auto epsilon = static_cast<Float>(pace.epsilon);
  // An infinite `var` must not meet a factor of 0.
  grad += static_cast<Float>(pace.decay) * (pace.decay != 0 ? var : 0);
  if constexpr (kRule == UpdateRule::kGradientDescent) {
    var -= rate * grad;
  } else if constexpr (kRule == UpdateRule::kMomentum) {
    const auto momentum = static_cast<Float>(pace.beta1);
    const Float accum = first = momentum * first + grad;
    const Float ahead = grad + momentum * accum;
    var -= rate * (pace.is_nesterov ? ahead : accum);
  } else if constexpr (kRule == UpdateRule::kAdagrad) {
    const Float accum = first += grad * grad;
    var -= rate * grad / (std::sqrt(accum) + epsilon);
  } else {
    const Float m = first += static_cast<Float>(1 - pace.beta1) * (grad - first);
    const Float v = second += static_cast<Float>(1 - pace.beta2) * (grad * grad - second);
    var = var * static_cast<Float>(1 - pace.shrink) -
          rate * m / (std::sqrt(v) * static_cast<Float>(pace.root_scale) + epsilon);
  }
}

}  // namespace sporadic
