#pragma once

#include <optional>

#include "passes/fusion/term.h"

// Each rule is shown the result of a node, and looks back from it for its pattern.

namespace sporadic {

/// The node that gives the same result from earlier values, and makes the checks of those between.
struct Fusion {
  PrimitivePtr primitive;
  /// An undefined value stands for the next of `numbers`.
  std::vector<Argument> inputs;
  Attrs attrs;
  /// Operands that were attributes before.
  std::vector<Tensor> numbers = {};
};

/// The nodes that TensorFlow's `safe_embedding_lookup_sparse` is imported as.
std::optional<Fusion> FuseLookup(const Term& result);

/// A sampled product, elementwise steps, a softmax and a sparse product, all on one pattern.
std::optional<Fusion> FuseAttention(const Term& result);

/// Elementwise steps, with the product that they start from if they add a bias and the like.
std::optional<Fusion> FuseChain(const Term& result);

}  // namespace sporadic
