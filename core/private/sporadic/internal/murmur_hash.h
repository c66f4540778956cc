#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace sporadic {

/// MurmurHash64A. TensorFlow's buckets and the names of stored files depend on every bit of it.
inline uint64_t MurmurHash(std::string_view bytes, uint64_t seed) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t word) { return word ^ word >> 47; };
  const auto take = [&](size_t count) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), count);
    bytes.remove_prefix(count);
    return word;
  };
  uint64_t hash = seed ^ bytes.size() * kFactor;
  while (bytes.size() >= 8) hash = (hash ^ fold(take(8) * kFactor) * kFactor) * kFactor;
  if (!bytes.empty()) hash = (hash ^ take(bytes.size())) * kFactor;
  return fold(fold(hash) * kFactor);
}

}  // namespace sporadic
