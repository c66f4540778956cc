#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace sporadic {

/// A 16-bit IEEE-style float, for storage. Arithmetic happens in `float`.
template <int kExponentBits>
class Half {
 public:
  Half() = default;
  /// Rounds once, to nearest even.
  constexpr explicit Half(double value) : bits_(Round(value)) {}

  static constexpr Half FromBits(uint16_t bits) { return std::bit_cast<Half>(bits); }
  constexpr uint16_t bits() const { return bits_; }

  constexpr operator float() const {  // NOLINT(*-explicit-*): widening is exact
    if constexpr (kExponentBits == 8) {
      return std::bit_cast<float>(uint32_t{bits_} << 16);
    } else {
      const uint32_t magnitude = bits_ & 0x7fffU;
      const uint32_t widened = magnitude << (23 - kFractionBits);
      constexpr uint32_t kRebias = uint32_t{127 - kBias} << 23;
      uint32_t result = widened + kRebias;
      if (magnitude >= kInfinity) {
        result = widened | 0x7f800000U;
      } else if (magnitude >> kFractionBits == 0) {
        constexpr auto kSmallest = std::bit_cast<float>(kRebias - ((kFractionBits - 1) << 23));
        result = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * kSmallest);
      }
      return std::bit_cast<float>(result | (bits_ & 0x8000U) << 16);
    }
  }

 private:
  static constexpr int kFractionBits = 15 - kExponentBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr uint32_t kInfinity = ((1U << kExponentBits) - 1) << kFractionBits;

  static constexpr uint16_t Round(double value) {
    constexpr uint64_t kLeadingOne = uint64_t{1} << 52;
    const auto wide = std::bit_cast<uint64_t>(value);
    const auto sign = static_cast<uint16_t>(wide >> 48 & 0x8000U);
    if (value != value) return sign | kInfinity | 1U << (kFractionBits - 1);

    const int exponent = static_cast<int>(wide >> 52 & 0x7ffU) - 1023 + kBias;
    const int dropped = 52 - kFractionBits + std::max(1 - exponent, 0);
    if (dropped > 53) return sign;
    const uint64_t significand = (wide & (kLeadingOne - 1)) | kLeadingOne;
    const uint64_t bias = (uint64_t{1} << (dropped - 1)) - 1 + (significand >> dropped & 1U);
    // The leading one, and any carry out of the fraction, raise the exponent by themselves.
    const uint64_t magnitude = (static_cast<uint64_t>(std::max(exponent - 1, 0)) << kFractionBits) +
                               ((significand + bias) >> dropped);
    return static_cast<uint16_t>(sign | std::min<uint64_t>(magnitude, kInfinity));
  }

  uint16_t bits_;
};

using Float16 = Half<5>;
using BFloat16 = Half<8>;

}  // namespace sporadic
