#pragma once

#include <sporadic/rewrite.h>

#include <optional>
#include <vector>

// Finds message passing over a list of edges, as graph libraries spell it. Each `Match...` gives
// the inputs of the fused operator above it.

namespace sporadic {

using FusedInputs = std::optional<std::vector<Argument>>;

/// `x, sources, targets, nodes, weights`: for each node, the sum of `weights * x[sources]` over the
/// edges to it. The weights have a number for each head, and may be left out.
SPORADIC_API extern const PrimitivePtr kPrimFusedMessages;
SPORADIC_API FusedInputs MatchMessages(const Match& result);

/// `x, sources, targets, start`: the same for the `reduce` "max" or "min" of a `ScatterNd`.
SPORADIC_API extern const PrimitivePtr kPrimFusedExtremeMessages;
SPORADIC_API FusedInputs MatchExtremeMessages(const Match& result);

/// `scores, targets, nodes, epsilon`: PyTorch Geometric's softmax over the edges to each node.
SPORADIC_API extern const PrimitivePtr kPrimFusedEdgeSoftmax;
SPORADIC_API FusedInputs MatchEdgeSoftmax(const Match& result);

}  // namespace sporadic
