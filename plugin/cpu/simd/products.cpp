#include "simd/products.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/products.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.
//
#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

/// Sums start anew after so many terms, which bounds both their error and what is packed at once.
constexpr int64_t kDepthAtOnce = 256;
constexpr int64_t kMostStrips = 4;
constexpr int64_t kMostRows = 8;

/// Three quarters of the registers hold sums.
constexpr int64_t RowsBeside(int64_t strips) {
  const int64_t vectors = strips * kLineBytes / std::max<int64_t>(kVectorBytes, 16);
  return std::clamp<int64_t>((kVectorBytes == 64 ? 24 : 12) / vectors, 1, kMostRows);
}

/// Some terms of the sums that fit the registers.
template <class Float>
struct Patch {
  MatrixView<Float> a;
  MatrixView<Float> strips;  ///< Its columns are whole strips.
  int64_t depth;
  Float* c;
  int64_t c_step;
  /// The last strip may go elsewhere, so that no store needs a mask.
  Float* last;
  int64_t last_step;
  bool continues;
  const Float* bias;
  bool rectifies;
};

template <class Float, int64_t kRows, int64_t kStrips>
void SumPatch(const Patch<Float>& given) {
  const hn::CappedTag<Float, kStripColumns<Float>> d;
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(decltype(d)()));
  constexpr int64_t kPerStrip = kStripColumns<Float> / kLanes;
  constexpr int64_t kVectors = kStrips * kPerStrip;
  std::array<std::array<hn::Vec<decltype(d)>, kVectors>, kRows> sums{};
  HWY_UNROLL(8)
  for (auto& row : sums) {
    HWY_UNROLL(8)
    for (auto& sum : row) sum = hn::Zero(d);
  }
  MatrixView<Float> a = given.a;
  MatrixView<Float> b = given.strips;
  for (int64_t k = given.depth; k > 0; --k, a.data += a.column_step, b.data += b.row_step) {
    std::array<hn::Vec<decltype(d)>, kVectors> terms{};
    HWY_UNROLL(8)
    for (int64_t v = 0; v < kVectors; ++v)
      terms[v] = hn::LoadU(d, b.At(0, v / kPerStrip) + v % kPerStrip * kLanes);
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kRows; ++i) {
      const auto weight = hn::Set(d, *a.At(i, 0));
      HWY_UNROLL(8)
      for (int64_t v = 0; v < kVectors; ++v) sums[i][v] = hn::MulAdd(weight, terms[v], sums[i][v]);
    }
  }
  const Patch<Float> patch = given;  // Stores may alias the original.
  HWY_UNROLL(8)
  for (int64_t i = 0; i < kRows; ++i) {
    HWY_UNROLL(8)
    for (int64_t v = 0; v < kVectors; ++v) {
      Float* const out = v / kPerStrip < kStrips - 1
                             ? patch.c + i * patch.c_step + v * kLanes
                             : patch.last + i * patch.last_step + v % kPerStrip * kLanes;
      auto sum = sums[i][v];
      if (patch.continues) sum += hn::LoadU(d, out);
      if (patch.bias != nullptr) sum += hn::LoadU(d, patch.bias + v * kLanes);
      if (patch.rectifies) sum = hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(d)), sum);
      hn::StoreU(sum, d, out);
    }
  }
}

template <class Float, size_t... kIndex>
constexpr auto PatchRoutines(std::index_sequence<kIndex...> /*shapes*/) {
  return std::array{
      SumPatch<Float, std::min<int64_t>(kIndex % kMostRows + 1, RowsBeside(kIndex / kMostRows + 1)),
               kIndex / kMostRows + 1>...};
}

template <class Float>
HWY_INLINE void CopyShortRows(const Float* from, int64_t from_step, int64_t rows, int64_t width,
                              Float* to, int64_t to_step) {
  const hn::ScalableTag<Float> d;
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < width; j += hn::Lanes(d))
      hn::SafeCopyN(width - j, d, from + i * from_step + j, to + i * to_step + j);
  }
}

/// Runs `patch` down all the rows, which it cuts evenly.
template <class Float>
void SumPatches(Patch<Float> patch, int64_t rows, int64_t columns) {
  constexpr int64_t kWidth = kStripColumns<Float>;
  static constexpr auto kRoutines =
      PatchRoutines<Float>(std::make_index_sequence<kMostStrips * kMostRows>());
  const int64_t strips = (columns + kWidth - 1) / kWidth;
  const int64_t most = RowsBeside(strips);
  const int64_t rest = columns % kWidth;
  alignas(kLineBytes) std::array<Float, kMostRows * kWidth> cut_strip;
  while (rows > 0) {
    const int64_t count = rows >= 2 * most ? most : rows > most ? rows / 2 : rows;
    Float* const last = patch.c + (strips - 1) * kWidth;
    patch.last = rest == 0 ? last : cut_strip.data();
    patch.last_step = rest == 0 ? patch.c_step : kWidth;
    if (rest > 0 && patch.continues) {
      cut_strip.fill(0);
      CopyShortRows(last, patch.c_step, count, rest, patch.last, kWidth);
    }
    kRoutines[(strips - 1) * kMostRows + count - 1](patch);
    if (rest > 0) CopyShortRows(patch.last, kWidth, count, rest, last, patch.c_step);
    patch.a.data = patch.a.At(count, 0);
    patch.c += count * patch.c_step;
    rows -= count;
  }
}

/// Four elements of `column` and of every fourth after it, as far as they fill a vector.
template <class D>
HWY_INLINE hn::Vec<D> LoadQuads(D d, const float* column, int64_t step, int64_t columns) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return columns > 0 ? hn::LoadU(d, column) : hn::Zero(d);
  } else {
    constexpr auto kHalf = static_cast<int64_t>(hn::MaxLanes(D()) / 2);
    const hn::Half<D> half;
    return Combine(d, LoadQuads(half, column + kHalf * step, step, columns - kHalf),
                   LoadQuads(half, column, step, columns));
  }
}

/// Packs four lines of a strip whose columns are contiguous. The shuffles are found through their
/// arguments, as the target without vectors has none.
template <class D>
HWY_INLINE void TransposeFourLines(D d, const float* b, int64_t step, int64_t columns, float* out) {
  for (int64_t first = 0; first < kStripColumns<float>; first += hn::Lanes(d)) {
    std::array<hn::Vec<D>, 4> v{};
    HWY_UNROLL(4)
    for (int64_t j = 0; j < 4; ++j)
      v[j] = LoadQuads(d, b + (first + j) * step, step, columns - first - j);
    HWY_UNROLL(2)
    for (int round = 0; round < 2; ++round) {  // Two perfect shuffles transpose each 4 by 4.
      v = {InterleaveLower(d, v[0], v[2]), InterleaveUpper(d, v[0], v[2]),
           InterleaveLower(d, v[1], v[3]), InterleaveUpper(d, v[1], v[3])};
    }
    HWY_UNROLL(4)
    for (int64_t k = 0; k < 4; ++k) hn::StoreU(v[k], d, out + k * kStripColumns<float> + first);
  }
}

template <class Float>
void PackStrips(MatrixView<Float> b, int64_t depth, int64_t columns, Float* out) {
  constexpr int64_t kWidth = kStripColumns<Float>;
  for (int64_t left = 0; left < columns; left += kWidth, out += depth * kWidth) {
    const int64_t width = std::min(kWidth, columns - left);
    int64_t k = 0;
    if constexpr (kHasVectors && std::is_same_v<Float, float>) {
      for (; b.row_step == 1 && k + 4 <= depth; k += 4) {
        TransposeFourLines(hn::ScalableTag<Float>(), b.At(k, left), b.column_step, width,
                           out + k * kWidth);
      }
    }
    if (width < kWidth) std::fill(out + k * kWidth, out + depth * kWidth, 0);
    if (b.column_step == 1) {
      CopyShortRows(b.At(k, left), b.row_step, depth - k, width, out + k * kWidth, kWidth);
      continue;
    }
    for (; k < depth; ++k) {
      for (int64_t j = 0; j < width; ++j) out[k * kWidth + j] = *b.At(k, left + j);
    }
  }
}

template <class Float>
void Multiply(const Product<Float>& p) {
  constexpr int64_t kWidth = kStripColumns<Float>;
  int64_t strips = kMostStrips;
  while (strips > 1 && RowsBeside(strips) < std::min<int64_t>(p.rows, 4)) --strips;
  // Lines that are far apart would evict each other before the next rows come to them.
  const bool suits_as_is =
      p.b.column_step == 1 && (p.rows <= 2 * kMostRows || p.b.row_step * p.depth <= 1 << 14);
  alignas(kLineBytes) std::array<Float, kDepthAtOnce * kMostStrips * kWidth> packed;
  for (int64_t left = 0; left < p.columns; left += strips * kWidth) {
    const int64_t columns = std::min(strips * kWidth, p.columns - left);
    for (int64_t k = 0; k < p.depth; k += kDepthAtOnce) {
      const int64_t depth = std::min(kDepthAtOnce, p.depth - k);
      MatrixView<Float> b{packed.data(), kWidth, depth * kWidth};
      if (p.is_packed) {
        b = {p.b.At(k, left), kWidth, p.b.column_step * kWidth};
      } else if (suits_as_is && columns % kWidth == 0) {
        b = {p.b.At(k, left), p.b.row_step, kWidth};
      } else {
        PackStrips({p.b.At(k, left), p.b.row_step, p.b.column_step}, depth, columns, packed.data());
      }
      const bool ends = k + depth == p.depth;
      SumPatches<Float>({.a = {p.a.At(0, k), p.a.row_step, p.a.column_step},
                         .strips = b,
                         .depth = depth,
                         .c = p.c + left,
                         .c_step = p.c_step,
                         .last = nullptr,
                         .last_step = 0,
                         .continues = k > 0 || p.continues,
                         .bias = ends && p.bias != nullptr ? p.bias + left : nullptr,
                         .rectifies = ends && p.rectifies},
                        p.rows, columns);
    }
  }
}

template <class Float>
HWY_INLINE Float Dot(const Float* a, const Float* b, int64_t depth) {
  const hn::ScalableTag<Float> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  double total = 0;
  int64_t k = 0;
  while (k + lanes <= depth) {
    auto sums = hn::Zero(d);
    for (const int64_t end = std::min(depth, k + 32 * lanes); k + lanes <= end; k += lanes)
      sums = hn::MulAdd(hn::LoadU(d, a + k), hn::LoadU(d, b + k), sums);
    total += hn::GetLane(hn::SumOfLanes(d, sums));
  }
  Float rest = 0;
  for (; k < depth; ++k) rest += a[k] * b[k];
  return static_cast<Float>(total + rest);
}

template <class Float>
void MultiplyByVector(const Product<Float>& given) {
  const Product<Float> p = given;
  for (int64_t i = 0; i < p.rows; ++i) {
    Float sum = Dot(p.a.At(i, 0), p.b.data, p.depth);
    if (p.bias != nullptr) sum += *p.bias;
    p.c[i * p.c_step] = p.rectifies && sum < 0 ? 0 : sum;
  }
}

std::tuple<ProductRoutines<float>, ProductRoutines<double>> ProductsHere() {
  return {{Multiply<float>, MultiplyByVector<float>, PackStrips<float>},
          {Multiply<double>, MultiplyByVector<double>, PackStrips<double>}};
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(ProductsHere);

template <class Float>
ProductRoutines<Float> ChooseProducts() {
  return std::get<ProductRoutines<Float>>(HWY_DYNAMIC_DISPATCH(ProductsHere)());
}
template ProductRoutines<float> ChooseProducts();
template ProductRoutines<double> ChooseProducts();

}  // namespace sporadic::cpu
#endif
