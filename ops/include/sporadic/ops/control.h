#pragma once

#include <sporadic/literal.h>

#include <functional>
#include <vector>

// The functions that these take are called once, to build a body. They may use any value of the
// graph, and the values that they make are valid only within them.

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimLoop;
SPORADIC_API extern const PrimitivePtr kPrimIf;

namespace ops {

struct LoopStart {
  std::vector<Value> carried = {};
  ValueLike count = {};  ///< The most iterations.
  Value condition = {};  ///< Whether to run the first; by default, true.
  /// What each carried value keeps to; by default, the shape that it starts with.
  std::vector<Shape> shapes = {};
};

/// What one iteration gives.
struct LoopStep {
  std::vector<Value> carried = {};
  std::vector<Value> stacked = {};  ///< Each becomes one row of a result.
  Value condition = {};             ///< Whether to go on.
};

struct LoopResults {
  std::vector<Value> carried;
  std::vector<Value> stacked;
};

SPORADIC_API LoopResults
Loop(const LoopStart& start,
     const std::function<LoopStep(Value iteration, const std::vector<Value>& carried)>& step,
     NodeOptions options = {});

using Branch = std::function<std::vector<Value>()>;

/// A run computes only the branch that `condition` chooses.
SPORADIC_API std::vector<Value> If(Value condition, const Branch& then, const Branch& otherwise,
                                   NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
