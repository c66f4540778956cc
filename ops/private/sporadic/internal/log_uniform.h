#pragma once

#include <sporadic/primitive.h>

#include <bit>
#include <cmath>
#include <cstdint>

namespace sporadic {

/// The distribution of a `LogUniformCandidateSampler` node, rounded as TensorFlow's is.
struct LogUniform {
  static constexpr int64_t kBlocksPerSample = 512;

  explicit LogUniform(const Attrs& attrs)
      : samples(std::get<int64_t>(attrs.at("num_sampled"))),
        range(std::get<int64_t>(attrs.at("range_max"))),
        is_unique(std::get<bool>(attrs.at("unique"))),
        log_range(std::log1p(static_cast<double>(range))) {}

  /// From two random words.
  constexpr int64_t Draw(uint64_t high, uint64_t low) const {
    const double uniform =
        std::bit_cast<double>(uint64_t{1023} << 52 | (high & 0xfffff) << 32 | low) - 1;
    return (static_cast<int64_t>(std::exp(uniform * log_range)) - 1) % range;
  }

  /// `tries` is the number of draws that gave the samples.
  constexpr float ExpectedCount(int64_t sample, int64_t tries) const {
    const auto place = static_cast<double>(sample);
    const auto probability = static_cast<float>(std::log((place + 2) / (place + 1)) / log_range);
    const auto draws = static_cast<float>(tries);
    return tries == samples ? probability * draws : -std::expm1(draws * std::log1p(-probability));
  }

  int64_t samples;
  int64_t range;
  bool is_unique;
  double log_range;
};

}  // namespace sporadic
