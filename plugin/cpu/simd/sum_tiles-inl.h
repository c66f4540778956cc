// Row sums vectorised across the columns of the table.
#if defined(SPORADIC_SUM_TILES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SPORADIC_SUM_TILES_INL_H_
#undef SPORADIC_SUM_TILES_INL_H_
#else
#define SPORADIC_SUM_TILES_INL_H_
#endif

#include <algorithm>
#include <array>

#include "simd/lanes-inl.h"
#include "simd/row_sums.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {

/// A smaller table whose rows are each read several times stays in a core's own cache, where
/// prefetching only takes up load ports.
inline constexpr int64_t kPrefetchedTableBytes = int64_t{512} << 10;
/// Half of the registers hold sums.
inline constexpr int64_t kSumRegisters = kVectorBytes == 64 ? 16 : 8;

/// Reads the given weights, or ones, without a branch.
template <class T>
class Weights {
 public:
  explicit Weights(const void* given)
      : data_(given != nullptr ? static_cast<const Accumulator<T>*>(given) : &kOne),
        mask_(given != nullptr ? -1 : 0) {}
  Accumulator<T> operator[](int64_t k) const { return data_[k & mask_]; }

 private:
  static constexpr Accumulator<T> kOne = 1;
  const Accumulator<T>* data_;
  int64_t mask_;
};

/// The sums of `kColumns` adjacent columns, in registers.
template <class T, int64_t kColumns>
class Sums {
  static constexpr int64_t kLanes = std::min(kColumns, kFullLanes<T>);
  static constexpr int64_t kVectors = kColumns / kLanes;
  using L = Lanes<T, kLanes>;

 public:
  HWY_INLINE Sums() {
    HWY_UNROLL(16)
    for (auto& sum : sums_) sum = L::Zero();
  }

  HWY_INLINE void Add(Accumulator<T> weight, const T* from) {
    const auto weights = L::Broadcast(weight);
    HWY_UNROLL(16)
    for (int64_t v = 0; v < kVectors; ++v)
      sums_[v] = L::MulAdd(weights, from + v * kLanes, sums_[v]);
  }

  HWY_INLINE void Finish(Divisor divisor, int64_t terms, Store store, void* output, int64_t at) {
    if constexpr (std::is_floating_point_v<Accumulator<T>>) {
      if (divisor != Divisor::kOne) {
        const auto by = DivisorValue<Accumulator<T>>(divisor, terms);
        HWY_UNROLL(16)
        for (auto& sum : sums_) sum = L::Divide(sum, by);
      }
    }
    HWY_UNROLL(16)
    for (int64_t v = 0; v < kVectors; ++v, at += kLanes) {
      if (store == Store::kPastCaches) {
        L::Stream(sums_[v], static_cast<T*>(output) + at);
      } else if (sizeof(T) == sizeof(Accumulator<T>) || store == Store::kElements) {
        L::Store(sums_[v], static_cast<T*>(output) + at);
      } else {
        Lanes<Accumulator<T>, kLanes>::Store(sums_[v], static_cast<Accumulator<T>*>(output) + at);
      }
    }
  }

 private:
  std::array<typename L::Sum, kVectors> sums_{};
};

/// Whether these columns start and end on cache lines, in every row of `rows`.
template <class T>
bool IsWholeLines(const RowSums& task, const void* rows, int64_t column, int64_t columns) {
  return (reinterpret_cast<uintptr_t>(rows) | (task.width | column | columns) * sizeof(T)) %
             kLineBytes ==
         0;
}

enum class Tile : uint8_t {
  /// Exactly `kColumns` columns, which are whole cache lines in every row.
  kWholeLines,
  /// Up to twice as many, as one part at each end. Where the parts overlap they compute the same,
  /// so no width needs a mask or a loop for its remainder.
  kTwoParts,
};

template <class T, class Index, Tile kTile, int64_t kColumns>
HWY_NOINLINE bool SumTile(const RowSums& task, int64_t column, int64_t columns) {
  constexpr bool kHasSecond = kTile == Tile::kTwoParts;
  constexpr int64_t kBytes = kColumns * sizeof(T);
  // Far more lines than a core can wait for at once, so that the end of a row leaves no gap.
  constexpr int64_t kBytesAhead = kPrefetchesFar ? 32768 : 7168;
  constexpr int64_t kLookahead =
      std::clamp<int64_t>(kBytesAhead / (kHasSecond ? 2 * kBytes : kBytes), 12, 128);

  // Stores may alias `task`, so what the loops read of it is copied.
  const std::span<const int64_t> pointers = task.pointers;
  const auto* const sources = static_cast<const Index*>(task.sources);
  const Weights<T> weights(task.weights);
  const auto table_rows = static_cast<uint64_t>(task.table_rows);
  const int64_t row_bytes = task.width * static_cast<int64_t>(sizeof(T));
  const auto* const tile = static_cast<const std::byte*>(task.table) + column * sizeof(T);
  const int64_t second = columns - kColumns;
  const bool is_cached = task.table_rows * row_bytes < kPrefetchedTableBytes &&
                         task.source_count > 4 * task.table_rows;
  const int64_t prefetch_end = is_cached ? 0 : task.source_count - kLookahead;
  const Store store =
      task.store == Store::kPastCaches && !IsWholeLines<T>(task, task.output, column, columns)
          ? Store::kElements
          : task.store;

  for (int64_t row = 0; row + 1 < std::ssize(pointers); ++row) {
    const int64_t begin = pointers[row];
    const int64_t end = pointers[row + 1];
    Sums<T, kColumns> left;
    Sums<T, kColumns> right;
    for (int64_t k = begin; k < end; ++k) {
      if (HWY_LIKELY(k < prefetch_end)) {
        const uintptr_t ahead = reinterpret_cast<uintptr_t>(tile) +
                                static_cast<uintptr_t>(sources[k + kLookahead]) * row_bytes;
        PrefetchLines<kBytes, kSecondLevel>(ahead);
        if (kHasSecond && kBytes >= kLineBytes)
          PrefetchLines<kBytes, kSecondLevel>(ahead + second * sizeof(T));
        if (kHasSecond) PrefetchLines<1, kSecondLevel>(ahead + columns * sizeof(T) - 1);
      }
      const int64_t source = sources[k];
      if (HWY_UNLIKELY(static_cast<uint64_t>(source) >= table_rows)) return false;
      const auto* const from = reinterpret_cast<const T*>(tile + source * row_bytes);
      left.Add(weights[k], from);
      if constexpr (kHasSecond) right.Add(weights[k], from + second);
    }
    const int64_t at = row * task.output_step + column;
    left.Finish(task.divisor, end - begin, store, task.output, at);
    if constexpr (kHasSecond)
      right.Finish(task.divisor, end - begin, store, task.output, at + second);
  }
  if (store == Store::kPastCaches) hwy::FlushStream();
  return true;
}

/// Picks the narrowest tile that covers `columns`, which are at most `kColumns`.
template <class T, class Index, int64_t kColumns>
bool SumNarrowestTile(const RowSums& task, int64_t column, int64_t columns) {
  if constexpr (kColumns > 2) {
    if (columns <= kColumns / 2)
      return SumNarrowestTile<T, Index, kColumns / 2>(task, column, columns);
  }
  if constexpr (kHasVectors && kColumns * sizeof(T) >= kLineBytes) {
    if (columns == kColumns && IsWholeLines<T>(task, task.table, column, columns)) {
      return SumTile<T, Index, Tile::kWholeLines, kColumns>(task, column, columns);
    }
  }
  return SumTile<T, Index, Tile::kTwoParts, kColumns / 2>(task, column, columns);
}

template <class T, class Index>
bool SumTiles(const RowSums& task) {
  constexpr int64_t kWidest = kSumRegisters * kFullLanes<T>;
  for (int64_t column = task.first_column; column < task.end_column; column += kWidest) {
    const int64_t columns = std::min(kWidest, task.end_column - column);
    if (!SumNarrowestTile<T, Index, kWidest>(task, column, columns)) return false;
  }
  return true;
}

}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
