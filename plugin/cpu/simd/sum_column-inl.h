// Row sums from a table of one column, vectorised across the entries.
#if defined(SPORADIC_SUM_COLUMN_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SPORADIC_SUM_COLUMN_INL_H_
#undef SPORADIC_SUM_COLUMN_INL_H_
#else
#define SPORADIC_SUM_COLUMN_INL_H_
#endif

#include <algorithm>
#include <array>

#include "simd/lanes-inl.h"
#include "simd/row_sums.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {

/// Writes the terms of the entries from `begin` to `end`. False if a source is outside the table.
template <class T, class Index>
HWY_NOINLINE bool GatherTerms(const RowSums& task, int64_t begin, int64_t end,
                              Accumulator<T>* HWY_RESTRICT terms) {
  const auto* const sources = static_cast<const Index*>(task.sources);
  const auto* const table = static_cast<const T*>(task.table);
  const auto table_rows = static_cast<uint64_t>(task.table_rows);
  int64_t k = begin;
  if constexpr (kHasVectors && std::is_same_v<T, Accumulator<T>> && sizeof(Index) == sizeof(T)) {
    const hn::ScalableTag<T> d;
    const hn::ScalableTag<Index> di;
    const auto* const weights = static_cast<const T*>(task.weights);
    const auto last_row =
        hn::Set(di, std::min<int64_t>(task.table_rows - 1, std::numeric_limits<Index>::max()));
    for (; k + kFullLanes<T> <= end; k += kFullLanes<T>) {
      const auto rows = hn::LoadU(di, sources + k);
      PrefetchLines<1>(reinterpret_cast<uintptr_t>(sources + k) + 2048);
      PrefetchLines<1>(reinterpret_cast<uintptr_t>(weights) + k * sizeof(T) + 2048);
      if (!hn::AllFalse(di, hn::Or(hn::Lt(rows, hn::Zero(di)), hn::Gt(rows, last_row))))
        return false;
      const auto gathered = hn::GatherIndex(d, table, rows);
      hn::StoreU(weights != nullptr ? gathered * hn::LoadU(d, weights + k) : gathered, d,
                 terms + (k - begin));
    }
  }
  const Weights<T> weights(task.weights);
  HWY_UNROLL(4)
  for (; k < end; ++k) {
    const int64_t source = sources[k];
    if (HWY_UNLIKELY(static_cast<uint64_t>(source) >= table_rows)) return false;
    terms[k - begin] = weights[k] * static_cast<Accumulator<T>>(table[source]);
  }
  return true;
}

/// A loop over each row's few entries would mispredict its end, and stall the loads behind it. So
/// terms are gathered for a window of entries, whatever their rows, and rows sum them under a mask.
template <class T, class Index>
bool SumColumn(const RowSums& task) {
  constexpr int64_t kWindow = 512;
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

    const auto sum =
        Divide(hn::GetLane(hn::SumOfLanes(d, sums)), task.divisor, end - pointers[row]);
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
