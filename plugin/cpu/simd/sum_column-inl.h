// Row sums from a table of one column, vectorised across the entries.
#if defined(SPORADIC_SUM_COLUMN_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SPORADIC_SUM_COLUMN_INL_H_
#undef SPORADIC_SUM_COLUMN_INL_H_
#else
#define SPORADIC_SUM_COLUMN_INL_H_
#endif

#include <algorithm>
#include <array>

#include "simd/term_groups-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {

/// A loop over each of a short row's entries would mispredict its end. So a row's last group runs
/// on into the next rows, whose terms are masked. A whole group of entries must follow the rows.
template <class Groups, class Sum>
HWY_NOINLINE bool SumInGroups(const Groups groups, std::span<const int64_t> pointers, Sum* totals) {
  const typename Groups::Tag d;
  const int64_t* const last = &pointers.back();
  for (const int64_t* end = pointers.data() + 1; end <= last; ++end) {
    if constexpr (Groups::kFindsBands) {
      if (last - end >= Groups::kSize - 1 && groups.MayBeBand(end - 1) &&
          groups.SumBand(end - 1, totals)) {
        end += Groups::kSize - 1;
        totals += Groups::kSize;
        continue;
      }
    }
    int64_t k = end[-1];
    auto sums = hn::Zero(d);
    if (!groups.AddAllButLast(k, *end, sums) || !groups.AddLast(k, *end - k, sums)) return false;
    *totals++ = TotalOf(d, sums);
  }
  return true;
}

/// The same for a row near the end of the entries, whose last group would run past them.
template <class Index, class Groups, class Sum>
bool SumLastRow(const RowSums& task, int64_t begin, int64_t end, Sum& total) {
  const typename Groups::Tag d;
  auto sums = hn::Zero(d);
  if (begin < end) {
    if (!Groups(task, task.sources, task.weights).AddAllButLast(begin, end, sums)) return false;
    std::array<Index, Groups::kSize> sources{};
    std::array<Sum, Groups::kSize> weights{};
    std::copy_n(static_cast<const Index*>(task.sources) + begin, end - begin, sources.data());
    if (task.weights)
      std::copy_n(static_cast<const Sum*>(task.weights) + begin, end - begin, weights.data());
    if (!Groups(task, sources.data(), weights.data()).AddLast(0, end - begin, sums)) return false;
  }
  total = TotalOf(d, sums);
  return true;
}

template <class T, class Index, bool kIsWeighted>
bool SumColumn(const RowSums& task) {
  using Sum = Accumulator<T>;
  using Groups = TermGroups<T, Index, kIsWeighted>;
  const Groups groups(task, task.sources, task.weights);
  const bool is_moved =
      (!std::is_same_v<T, Sum> || task.output_step != 1) && task.store != Store::kAccumulators;
  std::array<Sum, 1024> wide;
  for (int64_t first = 0; first + 1 < std::ssize(task.pointers); first += std::ssize(wide)) {
    const int64_t rows = std::min(std::ssize(wide), std::ssize(task.pointers) - 1 - first);
    const std::span<const int64_t> pointers = task.pointers.subspan(first, rows + 1);
    Sum* const totals = is_moved ? wide.data() : static_cast<Sum*>(task.output) + first;
    for (int64_t row = 0; row < rows; row += kLineBytes / sizeof(Sum))
      PrefetchLines<1, kSecondLevel>(reinterpret_cast<uintptr_t>(totals + row));
    int64_t safe = rows;
    for (; safe > 0 && pointers[safe] + Groups::kSize > task.source_count; --safe) {
      if (!SumLastRow<Index, Groups>(task, pointers[safe - 1], pointers[safe], totals[safe - 1]))
        return false;
    }
    if (!SumInGroups(groups, pointers.first(safe + 1), totals)) return false;

    for (int64_t row = 0; task.divisor != Divisor::kOne && row < rows; ++row) {
      totals[row] = Divide(totals[row], task.divisor, pointers[row + 1] - pointers[row]);
    }
    for (int64_t row = 0; is_moved && row < rows; ++row)
      static_cast<T*>(task.output)[(first + row) * task.output_step] = static_cast<T>(totals[row]);
  }
  return true;
}

}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
