#include "simd/uniforms.h"

#include <sporadic/internal/distributions.h>

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/uniforms.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.
//
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kBlocksAtOnce = 64;
using BlockWords = std::array<uint32_t, 4 * kBlocksAtOnce>;

#if HWY_TARGET == HWY_SCALAR

void MakeBlocks(RandomStream stream, int64_t count, BlockWords& words) {
  for (int64_t b = 0; b < count; ++b) std::copy_n(stream.Block(b).v, 4, &words[4 * b]);
}

#else

/// `RandomStream::Block`, with a block in each 64-bit lane. Its words are the lanes' lower halves.
/// A product ignores the upper halves, so nothing needs to clear them or to shuffle.
void MakeBlocks(RandomStream stream, int64_t count, BlockWords& words) {
  const hn::ScalableTag<uint64_t> wide;
  const hn::Repartition<uint32_t, decltype(wide)> narrow;
  const auto times = [&](auto x, uint32_t factor) HWY_ATTR {
    return hn::MulEven(hn::BitCast(narrow, x), hn::Set(narrow, factor));
  };
  const auto join = [&](auto low, auto high) HWY_ATTR {
    return hn::BitCast(
        wide, hn::OddEven(hn::BitCast(narrow, hn::ShiftLeft<32>(high)), hn::BitCast(narrow, low)));
  };
  const auto lanes = static_cast<int64_t>(hn::Lanes(wide));
  std::array<uint64_t, 2 * kBlocksAtOnce> pairs;
  for (int64_t b = 0; b < count; b += lanes) {
    auto c0 = hn::Iota(wide, 0) + hn::Set(wide, stream.block + b);
    auto c1 = hn::ShiftRight<32>(c0);
    auto c2 = hn::Set(wide, stream.seed2);
    auto c3 = hn::ShiftRight<32>(c2);
    for (uint64_t round = 0; round < 10; ++round) {
      const auto p = times(c0, PHILOX_M4x32_0);
      const auto q = times(c2, PHILOX_M4x32_1);
      c0 = hn::ShiftRight<32>(q) ^ (c1 ^ hn::Set(wide, stream.seed + round * PHILOX_W32_0));
      c2 = hn::ShiftRight<32>(p) ^ (c3 ^ hn::Set(wide, (stream.seed >> 32) + round * PHILOX_W32_1));
      c1 = q;
      c3 = p;
    }
    hn::StoreInterleaved2(join(c0, c1), join(c2, c3), wide, &pairs[2 * b]);
  }
  std::memcpy(words.data(), pairs.data(), 4 * sizeof(uint32_t) * count);
}

#endif

template <class Float>
void DrawUniforms(RandomStream stream, int64_t blocks, void* result) {
  auto* out = static_cast<Float*>(result);
  for (; blocks > 0; blocks -= kBlocksAtOnce, stream.block += kBlocksAtOnce) {
    const int64_t count = std::min(blocks, kBlocksAtOnce);
    BlockWords words;
    MakeBlocks(stream, count, words);
    for (int64_t i = 0; i < count * kUniformsPerBlock<Float>; ++i)
      *out++ = UniformOf<Float>(words.data(), i);
  }
}

UniformsFunction ChooseUniformsHere(DType dtype) {
  return dtype == DType::kFloat64 ? DrawUniforms<double> : DrawUniforms<float>;
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(ChooseUniformsHere);

UniformsFunction ChooseUniforms(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(ChooseUniformsHere)(dtype);
}

}  // namespace sporadic::cpu
#endif
