#pragma once

#include <sporadic/internal/distributions.h>

#include <array>

#include "simd/uniforms.h"

namespace sporadic::cpu {

inline constexpr int64_t kUniformsPerTile = 1024;

/// Draws `count` uniform numbers, and calls `body(first, uniforms, size)` on tiles of them that fit
/// the cache. A tile has whole blocks, even beyond its size. `cost` is that of using one number.
template <class Float, class Body>
void ForEachUniformTile(const KernelContext& context, RandomStream& stream, int64_t count,
                        int64_t cost, const Body& body) {
  constexpr int64_t kPerBlock = kUniformsPerBlock<Float>;
  const UniformsFunction draw = ChooseUniforms(DTypeOf<Float>());
  const auto use_tile = [&](int64_t tile) {
    const int64_t first = tile * kUniformsPerTile;
    const int64_t size = std::min(kUniformsPerTile, count - first);
    std::array<Float, kUniformsPerTile> uniforms;
    draw({stream.seed, stream.seed2, stream.block + first / kPerBlock}, CeilDiv(size, kPerBlock),
         uniforms.data());
    body(first, uniforms.data(), size);
  };
  ForEach(context, CeilDiv(count, kUniformsPerTile), use_tile, kUniformsPerTile * (1 + cost));
  stream.block += CeilDiv(count, kPerBlock);
}

}  // namespace sporadic::cpu
