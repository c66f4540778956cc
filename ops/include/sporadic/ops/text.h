#pragma once

#include <sporadic/literal.h>
#include <sporadic/ops/seeds.h>

#include <string>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimSkipGramGenerateCandidates;
SPORADIC_API extern const PrimitivePtr kPrimLogUniformCandidateSampler;
SPORADIC_API extern const PrimitivePtr kPrimStringSplit;
SPORADIC_API extern const PrimitivePtr kPrimStringToHashBucketFast;
SPORADIC_API extern const PrimitivePtr kPrimStringToNumber;
SPORADIC_API extern const PrimitivePtr kPrimStringLower;
SPORADIC_API extern const PrimitivePtr kPrimAsString;

namespace ops {

/// The tokens of each string, as the rows of a matrix. An empty `sep` cuts at white space.
SPORADIC_API CooValue StringSplit(Value x, std::string sep = {}, int64_t maxsplit = -1,
                                  NodeOptions options = {});
SPORADIC_API Value StringToHashBucketFast(Value x, int64_t num_buckets, NodeOptions options = {});
SPORADIC_API Value StringToNumber(Value x, DType out_type = DType::kFloat32,
                                  NodeOptions options = {});
SPORADIC_API Value StringLower(Value x, NodeOptions options = {});
SPORADIC_API Value AsString(Value x, NodeOptions options = {});

/// int32 scalars, but for the last, which is a bool.
struct SkipGramWindow {
  ValueLike min_skips;
  ValueLike max_skips;
  ValueLike start;
  ValueLike limit;  ///< Negative for all the rest.
  ValueLike emit_self_as_target;
};

struct SkipGrams {
  Value tokens;
  Value labels;
};

/// Pairs each word with its neighbours, in a window of random width. Each run draws anew.
SPORADIC_API SkipGrams SkipGramGenerateCandidates(ValueLike words, const SkipGramWindow& window,
                                                  Seeds seeds = {}, NodeOptions options = {});

struct Sampling {
  int64_t num_sampled = 1;
  int64_t range_max = 1;
  bool unique = true;
  Seeds seeds = {};
};

struct Candidates {
  Value sampled_candidates;
  Value true_expected_count;
  Value sampled_expected_count;
};

/// Negative samples for classes that are numbered by falling frequency. Each run draws anew.
SPORADIC_API Candidates LogUniformCandidateSampler(Value true_classes, const Sampling& sampling,
                                                   NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
