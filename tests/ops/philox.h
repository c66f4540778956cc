#pragma once

#include <sporadic/ops/seeds.h>

#include <array>
#include <cstdint>

namespace sporadic::test {

/// A block of a random node's stream, without the library that the kernels use.
inline std::array<uint32_t, 4> PhiloxBlock(ops::Seeds seeds, uint64_t block) {
  const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
  const auto high = [](uint64_t x) { return static_cast<uint32_t>(x >> 32); };
  std::array key{low(seeds.seed), high(seeds.seed)};
  std::array c{low(block), high(block), low(seeds.seed2), high(seeds.seed2)};
  for (int round = 0; round < 10; ++round) {
    const uint64_t p = uint64_t{0xD2511F53} * c[0];
    const uint64_t q = uint64_t{0xCD9E8D57} * c[2];
    c = {high(q) ^ c[1] ^ key[0], low(q), high(p) ^ c[3] ^ key[1], low(p)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return c;
}

}  // namespace sporadic::test
