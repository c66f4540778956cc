#pragma once

#include <sporadic/graph.h>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimSkipGramGenerateCandidates;

namespace ops {

/// int32 scalars, but for the last, which is a bool.
struct SkipGramWindow {
  Value min_skips;
  Value max_skips;
  Value start;
  Value limit;  ///< Negative for all the rest.
  Value emit_self_as_target;
};

/// If both are 0, each session draws them from system entropy.
struct Seeds {
  int64_t seed = 0;
  int64_t seed2 = 0;
};

struct SkipGrams {
  Value tokens;
  Value labels;
};

/// Pairs each word with its neighbours, in a window of random width. Each run draws anew.
SPORADIC_API SkipGrams SkipGramGenerateCandidates(Value words, const SkipGramWindow& window,
                                                  Seeds seeds = {}, NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
