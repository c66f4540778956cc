#pragma once

#include <sporadic/internal/fused.h>

#include <array>
#include <optional>
#include <vector>

#include "algorithms/tiles.h"
#include "simd/functions.h"

namespace sporadic::cpu {

/// The elementwise steps that a fused node ends with. Any other node has none.
struct Chain {
  struct Step {
    MapFunction map;
    std::optional<size_t> operand;  ///< In the node's last input.
    bool is_operand_first;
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
  std::array<std::optional<NumberReader>, kLongestChain> operands_;
};

}  // namespace sporadic::cpu
