#pragma once

#include <sporadic/internal/elementwise.h>
#include <sporadic/rewrite.h>

#include <span>
#include <vector>

// Finds chains of elementwise steps, each applied to the result of the one before.

namespace sporadic {

inline constexpr size_t kLongestChain = 8;

/// No step on these refuses its data, or rounds its result to a narrower type.
inline constexpr TypeRule kChainData{DType::kFloat32 | DType::kFloat64, "T"};

/// A step, and which of its inputs continues the chain.
struct Link {
  Match result;
  size_t position;

  Match before() const { return result[position]; }
  /// Nothing for a function of one operand.
  Match operand() const { return result[1 - position]; }
};

/// The steps that lead to `last`, in order, as far back as nothing else reads their results.
SPORADIC_API std::vector<Link> TraceChain(Match last);

/// Whether an operand is known to be one number, or one row of `result`.
SPORADIC_API bool IsBias(const Match& operand, const Shape& result);

/// The fused form of `start`, with a last input `operands` and a body `chain`.
SPORADIC_API Primitive WithChain(Primitive start);

/// Adds a node of such a primitive, whose other inputs and attributes are given.
SPORADIC_API Value AddWithChain(PrimitivePtr fused, std::vector<Argument> inputs, Attrs attrs,
                                std::span<const Link> chain);

/// Such a node that is only a chain, on its first input.
SPORADIC_API extern const PrimitivePtr kPrimFusedElementwise;

struct ChainStep {
  AppliedFunction applied;
  /// Among the body's inputs: 0 is what starts the chain, and the others are the node's last input.
  std::optional<size_t> operand = {};
  bool is_operand_first = false;
};
/// The steps in the body `chain` of a fused node. Any other node has none.
SPORADIC_API std::vector<ChainStep> StepsOf(const CNode& node);

}  // namespace sporadic
