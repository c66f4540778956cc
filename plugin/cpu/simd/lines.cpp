#include "simd/lines.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/lines.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.
//
#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

using FloatTag = hn::CappedTag<float, 16>;
constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(FloatTag()));

/// Calls `body(d, i)` on ever narrower vectors that cover the elements from i up to `count`.
template <int64_t kCount = kLanes, class Body>
HWY_INLINE void ForEachPack(int64_t count, const Body& body, int64_t i = 0) {
  for (; i + kCount <= count; i += kCount) body(hn::CappedTag<float, kCount>(), i);
  if constexpr (kCount > 1) {
    if (i < count) ForEachPack<kCount == 4 ? 1 : kCount / 2>(count, body, i);
  }
}

HWY_INLINE void CopyLine(const float* from, int64_t width, float* to) {
  const FloatTag d;
  int64_t i = 0;
  for (; i + kLanes <= width; i += kLanes) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
  if (i < width) hn::SafeCopyN(width - i, d, from + i, to + i);
}

void CopyLines(Lines<const float> from, int64_t stride, Lines<float> to, int64_t lines,
               int64_t width) {
  for (int64_t line = 0; line < lines; ++line) {
    const float* const in = from[line];
    float* const out = to[line];
    if (stride == 1) {
      CopyLine(in, width, out);
    } else if (stride == 0) {
      ForEachPack(width,
                  [&](auto d, int64_t i) HWY_ATTR { hn::StoreU(hn::Set(d, *in), d, out + i); });
    } else {
      for (int64_t i = 0; i < width; ++i) out[i] = in[i * stride];
    }
  }
}

bool TakeLines(Lines<const float> table, int64_t rows, Lines<const int64_t> ids, Lines<float> to,
               int64_t lines) {
  constexpr int64_t kAtOnce = 64;
  const int64_t width = table.step;
  for (int64_t first = 0; first < lines; first += kAtOnce) {
    const int64_t count = std::min(kAtOnce, lines - first);
    std::array<const float*, kAtOnce> found;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t id = *ids[first + i];
      if (static_cast<uint64_t>(id) >= static_cast<uint64_t>(rows)) return false;
      found[i] = table[id];
      __builtin_prefetch(found[i]);
      __builtin_prefetch(found[i] + width - 1);
    }
    if (width == 1) {
      for (int64_t i = 0; i < count; ++i) *to[first + i] = *found[i];
    } else {
      for (int64_t i = 0; i < count; ++i) CopyLine(found[i], width, to[first + i]);
    }
  }
  return true;
}

template <Function kFunction, class V>
HWY_INLINE V Folded(V total, V term) {
  if constexpr (kFunction == Function::kAdd) return total + term;
  const auto stays = kFunction == Function::kMaximum ? hn::Gt(total, term) : hn::Lt(total, term);
  return hn::IfThenElse(hn::Or(stays, hn::IsNaN(total)), total, term);
}

/// The sum of `term(d, i)` over a line.
template <class Term>
HWY_INLINE float SumOf(int64_t width, const Term& term) {
  const FloatTag d;
  auto sums = hn::Zero(d);
  int64_t i = 0;
  for (; i + kLanes <= width; i += kLanes) sums += term(d, i);
  float total = i > 0 ? hn::GetLane(hn::SumOfLanes(d, sums)) : 0;
  ForEachPack(
      width,
      [&](auto tag, int64_t j)
          HWY_ATTR { total += hn::GetLane(hn::SumOfLanes(tag, term(tag, j))); },
      i);
  return total;
}

template <Function kFunction>
void FoldLinesBy(const float* in, AxisSplit split, float* out) {
  const auto [outer, length, inner] = split;
  for (int64_t line = 0; line < outer; ++line, in += length * inner, out += inner) {
    if (kFunction == Function::kAdd && inner == 1) {
      *out = SumOf(length, [&](auto d, int64_t i) HWY_ATTR { return hn::LoadU(d, in + i); });
      continue;
    }
    ForEachPack(inner, [&](auto d, int64_t i) HWY_ATTR {
      auto total = hn::LoadU(d, in + i);
      for (int64_t k = 1; k < split.length; ++k)
        total = Folded<kFunction>(total, hn::LoadU(d, in + k * split.inner + i));
      hn::StoreU(total, d, out + i);
    });
  }
}

void FoldLines(Function function, const float* in, AxisSplit split, float* out) {
  (function == Function::kAdd       ? FoldLinesBy<Function::kAdd>
   : function == Function::kMaximum ? FoldLinesBy<Function::kMaximum>
                                    : FoldLinesBy<Function::kMinimum>)(in, split, out);
}

/// Each pass takes several lines, so that their long chains of dependent steps overlap.
void NormalizeLines(const NormOfLines& given, const float* in, int64_t lines, int64_t width,
                    float* out) {
  constexpr int64_t kAtOnce = 16;
  const NormOfLines norm = given;
  const auto size = static_cast<float>(width);
  for (int64_t first = 0; first < lines; first += kAtOnce) {
    const int64_t count = std::min(kAtOnce, lines - first);
    const Lines<const float> x{in + first * width, width};
    std::array<float, kAtOnce> means;
    std::array<float, kAtOnce> squares;
    for (int64_t k = 0; k < count; ++k)
      means[k] =
          SumOf(width, [&](auto d, int64_t i) HWY_ATTR { return hn::LoadU(d, x[k] + i); }) / size;
    const auto centred = [&](auto d, int64_t k, int64_t i)
                             HWY_ATTR { return hn::LoadU(d, x[k] + i) - hn::Set(d, means[k]); };
    for (int64_t k = 0; k < count; ++k) {
      squares[k] = SumOf(
          width, [&](auto d, int64_t i) HWY_ATTR { return centred(d, k, i) * centred(d, k, i); });
    }
    for (int64_t k = 0; k < count; ++k) {
      const float factor = 1 / std::sqrt(squares[k] / size + norm.epsilon);
      ForEachPack(width, [&](auto d, int64_t i) HWY_ATTR {
        auto y = centred(d, k, i) * hn::Set(d, factor);
        if (norm.scale != nullptr) y *= hn::LoadU(d, norm.scale + i);
        if (norm.bias != nullptr) y += hn::LoadU(d, norm.bias + i);
        hn::StoreU(y, d, out + (first + k) * width + i);
      });
    }
  }
}

void SelectElements(const float* truths, const float* a, const float* b, float* out,
                    int64_t count) {
  ForEachPack(count, [&](auto d, int64_t i) HWY_ATTR {
    const auto fails = hn::Eq(hn::LoadU(d, truths + i), hn::Zero(d));
    hn::StoreU(hn::IfThenElse(fails, hn::LoadU(d, b + i), hn::LoadU(d, a + i)), d, out + i);
  });
}

int64_t FindAbove(const float* x, const float* bars, int64_t period, int64_t begin, int64_t count) {
  const FloatTag d;
  for (int64_t phase = begin % period; begin < count; begin += kLanes) {
    const auto passes = hn::Not(hn::Le(hn::LoadU(d, x + begin), hn::LoadU(d, bars + phase)));
    if (!hn::AllFalse(d, passes))
      return std::min<int64_t>(count, begin + hn::FindFirstTrue(d, passes));
    phase += phase + kLanes < period ? kLanes : kLanes - period;
  }
  return count;
}

void BoundProducts(const SketchHead& sketch, std::span<const float> query, float length,
                   float* out) {
  constexpr int64_t kBytesAhead = 4096;
  const FloatTag d;
  const auto* const codes = reinterpret_cast<const int8_t*>(&sketch + 1);
  for (int64_t first = 0; first < kSketchedItems; first += 4 * kLanes) {
    std::array sums{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    for (int64_t k = 0; k < std::ssize(query); ++k) {
      const int8_t* const line = codes + k * kSketchedItems + first;
      PrefetchLines<1, kSecondLevel>(reinterpret_cast<uintptr_t>(line) + kBytesAhead);
      HWY_UNROLL(4)
      for (int64_t v = 0; v < 4; ++v) {
        const auto narrow = hn::LoadU(hn::Rebind<int8_t, FloatTag>(), line + v * kLanes);
        const auto terms = hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<FloatTag>(), narrow));
        sums[v] = hn::MulAdd(hn::Set(d, query[k]), terms, sums[v]);
      }
    }
    HWY_UNROLL(4)
    for (int64_t v = 0; v < 4; ++v) {
      const int64_t i = first + v * kLanes;
      const auto margin = hn::Set(d, length) * hn::LoadU(d, sketch.margins + i);
      hn::StoreU(hn::MulAdd(sums[v], hn::LoadU(d, sketch.steps + i), margin), d, out + i);
    }
  }
}

LineRoutines LineRoutinesHere() {
  return {CopyLines,      TakeLines, FoldLines,    NormalizeLines,
          SelectElements, FindAbove, BoundProducts};
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(LineRoutinesHere);

LineRoutines ChooseLineRoutines() { return HWY_DYNAMIC_DISPATCH(LineRoutinesHere)(); }

}  // namespace sporadic::cpu
#endif
