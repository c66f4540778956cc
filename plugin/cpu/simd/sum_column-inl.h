// Row sums from a table of one column, vectorised across the entries.
#if defined(SPORADIC_SUM_COLUMN_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SPORADIC_SUM_COLUMN_INL_H_
#undef SPORADIC_SUM_COLUMN_INL_H_
#else
#define SPORADIC_SUM_COLUMN_INL_H_
#endif

#include <algorithm>
#include <array>
#include <limits>

#include "simd/lanes-inl.h"
#include "simd/row_sums.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {

inline constexpr int64_t kWindow = 512;

/// The weights of a window that has none.
template <class Sum>
inline constexpr std::array<Sum, kWindow> kOnes = [] {
  std::array<Sum, kWindow> ones{};
  ones.fill(1);
  return ones;
}();

/// Writes the terms of the entries from `begin` to `end`. False if a source is outside the table.
template <class T, class Index>
HWY_NOINLINE bool GatherTerms(const RowSums& task, int64_t begin, int64_t end,
                              Accumulator<T>* HWY_RESTRICT terms) {
  using Sum = Accumulator<T>;
  // Narrower gather instructions lose to plain loads.
  constexpr bool kGathers =
      kVectorBytes == 64 && std::is_same_v<T, Sum> && sizeof(Index) == sizeof(T);
  constexpr int64_t kBlock = kLineBytes / std::max(sizeof(Index), sizeof(Sum));
  const auto* const sources = static_cast<const Index*>(task.sources) + begin;
  const auto* const weights =
      task.weights != nullptr ? static_cast<const Sum*>(task.weights) + begin : kOnes<Sum>.data();
  const auto* const table = static_cast<const T*>(task.table);
  const int64_t table_rows = task.table_rows;
  const auto write_term = [&](int64_t k) {
    const int64_t source = sources[k];
    if (HWY_UNLIKELY(static_cast<uint64_t>(source) >= static_cast<uint64_t>(table_rows)))
      return false;
    terms[k] = weights[k] * static_cast<Sum>(table[source]);
    return true;
  };

  int64_t k = 0;
  for (; k + kBlock <= end - begin; k += kBlock) {
    // The next window arrives while the rows of this one are summed.
    PrefetchLines<1>(reinterpret_cast<uintptr_t>(sources + k) + kWindow * sizeof(Index));
    PrefetchLines<1>(reinterpret_cast<uintptr_t>(weights + k) + kWindow * sizeof(Sum));
    if constexpr (kGathers) {
      const hn::ScalableTag<T> d;
      const hn::ScalableTag<Index> di;
      const auto rows = hn::LoadU(di, sources + k);
      const auto last =
          hn::Set(di, std::min<int64_t>(table_rows - 1, std::numeric_limits<Index>::max()));
      if (!hn::AllFalse(di, hn::Or(hn::Lt(rows, hn::Zero(di)), hn::Gt(rows, last)))) return false;
      hn::StoreU(hn::GatherIndex(d, table, rows) * hn::LoadU(d, weights + k), d, terms + k);
    } else {
      HWY_UNROLL(16)
      for (int64_t i = 0; i < kBlock; ++i) {
        if (!write_term(k + i)) return false;
      }
    }
  }
  for (; k < end - begin; ++k) {
    if (!write_term(k)) return false;
  }
  return true;
}

template <class D>
hn::TFromD<D> TotalOf(D d, hn::Vec<D> sums) {
  if constexpr (std::is_integral_v<hn::TFromD<D>>) {
    // AVX-512's reduction adds as signed numbers, whose overflow is undefined.
    std::array<hn::TFromD<D>, hn::MaxLanes(D())> lanes{};
    hn::StoreU(sums, d, lanes.data());
    hn::TFromD<D> total = 0;
    for (const auto lane : lanes) total += lane;
    return total;
  } else {
    return hn::GetLane(hn::SumOfLanes(d, sums));
  }
}

/// A loop over each row's few entries would mispredict its end, and stall the loads behind it. So
/// terms are gathered for a window of entries, whatever their rows, and rows sum them under a mask.
template <class T, class Index>
bool SumColumn(const RowSums& task) {
  constexpr int64_t kLanes = kFullLanes<T>;
  const hn::CappedTag<Accumulator<T>, kLanes> d;
  const std::span<const int64_t> pointers = task.pointers;
  HWY_ALIGN std::array<Accumulator<T>, kWindow + kLanes> terms{};
  int64_t window_begin = pointers.front();
  int64_t window_end = window_begin;

  for (int64_t row = 0; row + 1 < std::ssize(pointers); ++row) {
    const int64_t end = pointers[row + 1];
    int64_t k = pointers[row];
    auto sums = hn::Zero(d);
    do {
      const int64_t count = std::min(end - k, kLanes);
      if (HWY_UNLIKELY(k + count > window_end)) {
        window_begin = k;
        window_end = std::min(k + kWindow, pointers.back());
        if (!GatherTerms<T, Index>(task, window_begin, window_end, terms.data())) return false;
      }
      sums += hn::IfThenElseZero(hn::FirstN(d, count), hn::LoadU(d, &terms[k - window_begin]));
      k += kLanes;
    } while (k < end);

    const auto sum = Divide(TotalOf(d, sums), task.divisor, end - pointers[row]);
    if (task.store == Store::kAccumulators) {
      static_cast<Accumulator<T>*>(task.output)[row] = sum;
    } else {
      static_cast<T*>(task.output)[row] = static_cast<T>(sum);
    }
  }
  return true;
}

}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
