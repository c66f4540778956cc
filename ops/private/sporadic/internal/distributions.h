#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

// How random words become numbers, on every device.

namespace sporadic {

/// A block of a random stream has four words.
template <class Float>
inline constexpr int64_t kUniformsPerBlock = 16 / sizeof(Float);

/// Number `i` of a block, in [0, 1): its words are the fraction of a float from 1 to 2.
template <class Float>
constexpr Float UniformOf(const uint32_t* block, int64_t i) {
  if constexpr (std::is_same_v<Float, float>) {
    return std::bit_cast<float>(127U << 23 | (block[i] & 0x7fffff)) - 1;
  } else {
    const uint64_t fraction = uint64_t{block[2 * i] & 0xfffff} << 32 | block[2 * i + 1];
    return std::bit_cast<double>(uint64_t{1023} << 52 | fraction) - 1;
  }
}

/// Turns two uniform numbers into two normal ones, by Box and Muller's method.
template <class Float>
constexpr void MakeNormal(Float& a, Float& b) {
  const Float radius = std::sqrt(-2 * std::log(std::max(a, static_cast<Float>(1e-7))));
  const auto angle = static_cast<Float>(2 * std::numbers::pi * b);
  a = radius * std::sin(angle);
  b = radius * std::cos(angle);
}

/// Gives the mask of `Dropout`.
template <class Float>
struct DropoutMask {
  explicit DropoutMask(double rate)
      : threshold(static_cast<float>(rate)), scale(static_cast<Float>(1 / (1 - rate))) {}

  constexpr Float operator()(float uniform) const { return uniform >= threshold ? scale : 0; }

  float threshold;
  Float scale;
};

/// Weighted sampling for `RandomChoice`. Each class gets a whole number of tickets in proportion to
/// its weight, and a draw picks one ticket. Sums of integers do not depend on the order of a scan.
struct Lottery {
  static constexpr bool IsWeight(double weight) { return weight >= 0 && weight <= DBL_MAX; }
  /// Integers that are in the order of the weights.
  static constexpr int64_t RankOf(double weight) { return std::bit_cast<int64_t>(weight); }
  /// The ticket that a uniform number draws.
  static constexpr int64_t Draw(double uniform, int64_t tickets) {
    return std::min(static_cast<int64_t>(uniform * static_cast<double>(tickets)), tickets - 1);
  }

  Lottery(int64_t classes, int64_t highest_rank)
      : heaviest(std::bit_cast<double>(highest_rank)),
        most_tickets(std::ldexp(1, 62 - static_cast<int>(std::bit_width<uint64_t>(classes)))) {}

  constexpr int64_t TicketsOf(double weight) const {
    return static_cast<int64_t>(std::ceil(weight / heaviest * most_tickets));
  }

  double heaviest;
  double most_tickets;
};

}  // namespace sporadic
