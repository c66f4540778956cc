#pragma once

#include <sporadic/internal/chains.h>

#include <array>
#include <optional>
#include <vector>

#include "algorithms/tiles.h"
#include "simd/functions.h"

namespace sporadic::cpu {

/// The elementwise steps that a fused node ends with, from its body `chain`. Any other node has
/// none. The body's first input starts the chain, and its others are the node's last input.
struct Chain {
  struct Step {
    MapFunction map;
    std::optional<size_t> operand = {};  ///< Among the body's inputs.
    Tensor number = {};                  ///< The operand, where an attribute gives it.
    bool is_operand_first = false;
  };

  Chain() = default;
  explicit Chain(const CNode& node);

  std::vector<Step> steps;
};

/// A chain with the operands and the result of one launch. Threads may share it.
class ChainRun {
 public:
  ChainRun(const Chain& chain, const KernelContext& context, Tensor& result);

  bool empty() const { return chain_->steps.empty(); }
  /// Replaces `count` of the result's elements, from `begin` on, with what the steps make of them.
  void Apply(int64_t begin, int64_t count) const;
  /// The same for columns `left` to `right` of some rows, which are `width` long.
  void ApplyToBlock(int64_t top, int64_t rows, int64_t width, int64_t left, int64_t right) const;
  /// Starts from the elements at `in` instead. The result is written last, so it may be an operand.
  void ApplyToTile(const void* in, int64_t begin, int64_t count) const;

 private:
  const Chain* chain_;
  char* result_;
  int64_t element_size_;
  std::array<std::optional<NumberReader>, kLongestChain> operands_;  // By step.
};

}  // namespace sporadic::cpu
