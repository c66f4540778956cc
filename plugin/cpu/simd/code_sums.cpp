#include <sporadic/internal/quantized.h>

#include <algorithm>
#include <array>

#include "simd/row_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/code_sums.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.
//
#include "simd/sum_tiles-inl.h"

// Row sums from a quantised table. A vector takes one code of some adjacent bytes.

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

/// Sums `kLoads` vectors of bytes, or of float16, from `first` on. Those that would pass the end of
/// the row are moved back, so they overlap.
template <int kBits, int64_t kLanes, int64_t kLoads>
HWY_NOINLINE bool SumCodes(const RowSums& given, int64_t first) {
  constexpr int64_t kParts = kBits == 4 ? 2 : 1;
  constexpr int64_t kAhead = 48;
  const hn::CappedTag<float, kLanes> d;
  const hn::RebindToSigned<decltype(d)> ints;
  const RowSums task = given;
  const RowFormat format{kBits, task.width};
  const int64_t row_bytes = format.row_bytes();
  const auto* const table = static_cast<const uint8_t*>(task.table);
  const auto* const sources = static_cast<const int64_t*>(task.sources);
  const Weights<float> weights(task.weights);
  std::array<int64_t, kLoads> starts;
  for (int64_t v = 0; v < kLoads; ++v)
    starts[v] = std::min(first + v * kLanes, format.cells() - kLanes);

  for (int64_t row = 0; row + 1 < std::ssize(task.pointers); ++row) {
    std::array<hn::Vec<decltype(d)>, kLoads * kParts> sums{};
    HWY_UNROLL(8)
    for (auto& sum : sums) sum = hn::Zero(d);
    float offset = 0;
    const int64_t end = task.pointers[row + 1];
    for (int64_t k = task.pointers[row]; k < end; ++k) {
      const uintptr_t ahead =
          reinterpret_cast<uintptr_t>(table) +
          static_cast<uintptr_t>(sources[std::min(k + kAhead, task.source_count - 1)]) * row_bytes;
      PrefetchLines<1, kSecondLevel>(ahead + first * (kBits == 16 ? 2 : 1));
      PrefetchLines<1, kSecondLevel>(ahead + row_bytes - 1);
      if (static_cast<uint64_t>(sources[k]) >= static_cast<uint64_t>(task.table_rows)) return false;
      const uint8_t* const from = table + sources[k] * row_bytes;
      const RowFormat::Grid grid = format.GridOf(from);
      const auto weight = hn::Set(d, weights[k] * grid.step);
      offset += weights[k] * grid.lowest;
      HWY_UNROLL(4)
      for (int64_t v = 0; v < kLoads; ++v) {
        if constexpr (kBits == 16) {
          if constexpr (kLanes == 1) {
            sums[v] =
                hn::MulAdd(weight, hn::Set(d, format.Element(from, grid, starts[v])), sums[v]);
          } else {
            sums[v] = Lanes<Float16, kLanes>::MulAdd(
                weight, reinterpret_cast<const Float16*>(from) + starts[v], sums[v]);
          }
        } else {
          auto codes =
              hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), from + starts[v]));
          if constexpr (kBits == 4) {
            const auto high = hn::ConvertTo(d, hn::ShiftRight<4>(codes));
            sums[kLoads + v] = hn::MulAdd(weight, high, sums[kLoads + v]);
            codes = hn::And(codes, hn::Set(ints, 15));
          }
          sums[v] = hn::MulAdd(weight, hn::ConvertTo(d, codes), sums[v]);
        }
      }
    }
    const auto divisor = hn::Set(d, DivisorValue<float>(task.divisor, end - task.pointers[row]));
    float* const out = static_cast<float*>(task.output) + row * task.output_step;
    HWY_UNROLL(8)
    for (int64_t v = 0; v < kLoads * kParts; ++v) {
      hn::StoreU((sums[v] + hn::Set(d, offset)) / divisor, d,
                 out + starts[v % kLoads] + v / kLoads * (task.width - format.cells()));
    }
  }
  return true;
}

template <int kBits, int64_t kLanes = kFullLanes<float>>
bool SumQuantized(const RowSums& task) {
  const int64_t cells = RowFormat{kBits, task.width}.cells();
  if constexpr (kLanes > 1) {
    if (cells < kLanes) return SumQuantized < kBits, kLanes == 4 ? 1 : kLanes / 2 > (task);
  }
  for (int64_t first = 0; first < cells; first += 4 * kLanes) {
    const auto sum = cells - first > 2 * kLanes ? SumCodes<kBits, kLanes, 4>
                     : cells - first > kLanes   ? SumCodes<kBits, kLanes, 2>
                                                : SumCodes<kBits, kLanes, 1>;
    if (!sum(task, first)) return false;
  }
  return true;
}

SumRowsFunction QuantizedSumsHere(int64_t bits) {
  return bits == 4 ? SumQuantized<4> : bits == 8 ? SumQuantized<8> : SumQuantized<16>;
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(QuantizedSumsHere);

SumRowsFunction ChooseSumQuantizedRows(int64_t bits) {
  return HWY_DYNAMIC_DISPATCH(QuantizedSumsHere)(bits);
}

}  // namespace sporadic::cpu
#endif
