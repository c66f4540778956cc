#pragma once

// The terms of the cross-entropies, on every device.

namespace sporadic {

/// A class with the label 0 costs nothing, even if the model holds it impossible.
template <class Float>
constexpr Float Weighted(Float label, Float loss) {
  return label == 0 ? 0 : label * loss;
}

/// `tail` is the softplus of `-|logit|`, which cannot overflow.
template <class Float>
constexpr Float SigmoidLoss(Float logit, Float label, Float tail) {
  return tail + (logit > 0 ? Weighted(1 - label, logit) : Weighted(label, -logit));
}

}  // namespace sporadic
