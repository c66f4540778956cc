#pragma once

#include <sporadic/internal/scalar_math.h>
#include <sporadic/ops.h>
#include <sporadic/rewrite.h>

// What the rules over a list of edges share.

namespace sporadic::gpu {

inline constexpr TypeRule kMessageData{kWorkingFloats, "T"};

inline InputDef EdgeEnds(const char* name) { return {name, {dtypes::kIndex}, Rank(1)}; }
inline InputDef NodeCount() {
  return {.name = "nodes", .type = {dtypes::kIndex}, .shape_like = true};
}

/// Itself, if it is `x[indices]` for a vector of those.
inline Match AsRowsOf(const Match& rows) {
  const Match gather = rows.Of(kPrimGather).With("batch_dims", int64_t{0});
  if (!gather || gather[1].shape().rank() != 1 || gather[0].shape().rank() < 1) return {};
  return gather.With("axis", int64_t{0}) || gather.With("axis", -gather[0].shape().rank())
             ? gather
             : Match();
}

}  // namespace sporadic::gpu
