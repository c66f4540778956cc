#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "numbers.h"

namespace sporadic::kit {

/// What the data of a case is like. The comments are for floats.
enum class Values : uint8_t {
  kWhole,      ///< From -3 to 3, so that sums are exact in any order, and there are ties.
  kPositive,   ///< From 1 to 3, whose sum a narrow accumulator cannot hold, and last a 4.
  kFractions,  ///< Of either sign, with every bit in use.
  kWide,       ///< From 1/64 to 128, of either sign.
  kHigh,       ///< Near 1000 and near -1000, where exponentials overflow and squares cancel.
  kLow,
  kTiny,
  kRising,  ///< These have the extremes of each row at its ends.
  kFalling,
  kWithNan,
  kMasked,   ///< With -inf at the start and here and there, as masked logits have.
  kExample,  ///< Drawn from the example's own.
};

inline constexpr std::array<std::string_view, 12> kValuesNames{
    "whole", "positive", "fractions", "wide", "high",   "low",
    "tiny",  "rising",   "falling",   "nan",  "masked", "example"};

/// All that it takes to draw a large call from a small example.
struct Recipe {
  uint64_t seed = 0;
  Ints sizes = {};                 ///< For each extent of the example's `Form`.
  std::vector<DType> dtypes = {};  ///< For each tensor of the example. Empty for its own.
  Values values = Values::kExample;
  bool spoiled = false;  ///< One index or pointer is made invalid.
  bool even = false;     ///< Positions are spread over all rows, whatever the seed.
  /// For a gradient, the dtype of the point at which it is taken. By default the widest.
  std::optional<DType> floats = {};
};

/// A dim beyond 32 bits, which nothing can be allocated for.
inline constexpr int64_t kVast = (int64_t{1} << 39) + 5;

inline bool IsVast(const Recipe& recipe) {
  return std::ranges::any_of(recipe.sizes, [](int64_t size) { return size > (1 << 24); });
}

}  // namespace sporadic::kit
