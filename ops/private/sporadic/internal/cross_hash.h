#pragma once

#include <cstdint>

// TensorFlow's concatenation of fingerprints, on every device. It is in two halves, as one is
// needed only once for a feature: a cross adds a feature with `Absorb(hash, Scramble(code))`.

namespace sporadic {
namespace detail {

inline constexpr uint64_t kCrossMultiplier = 0xc6a4a7935bd1e995;

constexpr uint64_t MixForCross(uint64_t x) { return (x ^ (x >> 47)) * kCrossMultiplier; }

}  // namespace detail

constexpr uint64_t Scramble(uint64_t code) {
  return detail::kCrossMultiplier ^ detail::MixForCross(code * detail::kCrossMultiplier);
}

constexpr uint64_t Absorb(uint64_t hash, uint64_t scrambled) {
  const uint64_t mixed = detail::MixForCross((hash ^ scrambled) * detail::kCrossMultiplier);
  return mixed ^ (mixed >> 47);
}

}  // namespace sporadic
