#pragma once

#include <sporadic/ops/array.h>
#include <sporadic/rewrite.h>

#include <optional>
#include <vector>

// Traces each element of a short vector of indices, such as a shape, to where it came from.

namespace sporadic {

struct TracedElement {
  std::optional<int64_t> number = {};
  /// Otherwise it is this scalar, or the element `position` of this vector.
  Match source = {};
  int64_t position = 0;
  bool is_narrowed = false;  ///< To int32, on its way.

  /// The tensor whose dim it is, if any.
  Match measured() const { return source.Of(kPrimTensorShape)[0]; }
  bool Equals(const TracedElement& other) const;
};
using TracedElements = std::vector<TracedElement>;

/// Whether `value` is a scalar or a short vector of int32 or int64.
bool IsShort(Value value);

/// Empty unless `indices` is short. To read the elements instead of `indices` loses no check.
std::optional<TracedElements> TraceElements(const RewriteContext& context, const Match& indices);

/// Whether the checks behind `value` are made even if no arithmetic on shapes reads it.
bool IsNeededAnyway(const RewriteContext& context, Value value);

/// Adds the nodes for one element, as a scalar.
Value ScalarOf(FuncGraph& graph, const TracedElement& element, DType dtype);

}  // namespace sporadic
