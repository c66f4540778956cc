#pragma once

#include <sporadic/ops/embedding.h>

#include <optional>
#include <vector>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimLayerNorm;
SPORADIC_API extern const PrimitivePtr kPrimSafeEmbeddingLookup;

namespace ops {

struct Normalization {
  Value scale = {};  ///< By default, ones.
  Value bias = {};   ///< By default, zeros.
  std::vector<int64_t> axis = {-1};
  double epsilon = 1e-5;
};

/// `x` with a mean of 0 and a variance of 1 along the axes, and then scaled and shifted.
SPORADIC_API Value LayerNorm(Value x, const Normalization& how = {}, NodeOptions options = {});

struct SafePooling {
  Combiner combiner = Combiner::kMean;
  Value weights = {};                      ///< One for each id; by default, ones.
  std::optional<int64_t> default_id = {};  ///< For a row that has no ids; by default, zeros.
  bool validate_indices = true;            ///< Those of the entries that are dropped, too.
};

/// As `SparseEmbeddingBag` of a matrix, but it passes over negative ids.
SPORADIC_API Value SafeEmbeddingLookup(ValueLike params, const CooValue& ids,
                                       const SafePooling& pooling = {}, NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
