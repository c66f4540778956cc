#pragma once

#include <sporadic/internal/distributions.h>

#include "unified/random.h"

namespace sporadic::gpu {

/// Draws `count` uniform numbers, and calls `body(first, uniforms, size)` on tiles of them. Here a
/// tile is one block, which is whole even beyond its size.
template <class Float, class Body>
void ForEachUniformTile(KernelContext& context, RandomStream& stream, int64_t count,
                        int64_t /*cost*/, Body body) {
  const RandomStream start = stream;
  const int64_t blocks = CeilDiv(count, kUniformsPerBlock<Float>);
  ForEach(context, blocks, [=] __device__(int64_t b) {
    const auto words = start.Block(b);
    Float tile[kUniformsPerBlock<Float>];
    for (int64_t k = 0; k < std::ssize(tile); ++k) tile[k] = UniformOf<Float>(words.v, k);
    const int64_t first = b * std::ssize(tile);
    body(first, tile, std::min<int64_t>(std::ssize(tile), count - first));
  });
  stream.block += blocks;
}

}  // namespace sporadic::gpu
