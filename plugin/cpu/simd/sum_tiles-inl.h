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

/// A smaller table stays in a core's own cache, where prefetching only takes up load ports.
inline constexpr int64_t kPrefetchedTableBytes = int64_t{512} << 10;
/// Half of the registers hold sums.
inline constexpr int64_t kSumRegisters = kVectorBytes == 64 ? 16 : 8;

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
  std::array<typename L::Sum, kVectors> sums_;
};

/// Sums from `kHalf` to `2 * kHalf` columns as two halves, one at each end. Where they overlap they
/// compute the same, so no width needs a mask or a loop for its remainder.
template <class T, class Index, int64_t kHalf>
HWY_NOINLINE bool SumTile(const RowSums& task, int64_t column, int64_t columns) {
  constexpr int64_t kHalfBytes = kHalf * sizeof(T);
  // About as many lines as a core can wait for at once, and then some for short rows.
  constexpr int64_t kLookahead = std::clamp<int64_t>(2048 / kHalfBytes, 8, 32);
  // Stores may alias `task`, so all that the loops read of it is copied.
  const auto [any_sources, source_count, any_weights, any_table, table_rows, width, pointers,
              first_column, end_column, divisor, output, wanted_store] = task;
  const auto* const sources = static_cast<const Index*>(any_sources);
  const Weights<T> weights(any_weights);
  const auto* const table = static_cast<const T*>(any_table);
  const int64_t second = columns - kHalf;

  const int64_t row_bytes = width * sizeof(T);
  const uintptr_t tile_address = reinterpret_cast<uintptr_t>(table) + column * sizeof(T);
  const int64_t prefetch_end =
      table_rows * row_bytes >= kPrefetchedTableBytes ? source_count - kLookahead : 0;
  const bool fills_lines = (row_bytes | column * sizeof(T) | columns * sizeof(T)) % kLineBytes == 0;
  const Store store =
      wanted_store == Store::kPastCaches && !fills_lines ? Store::kElements : wanted_store;

  for (int64_t row = 0; row + 1 < std::ssize(pointers); ++row) {
    const int64_t begin = pointers[row];
    const int64_t end = pointers[row + 1];
    Sums<T, kHalf> left;
    Sums<T, kHalf> right;
    for (int64_t k = begin; k < end; ++k) {
      if (k < prefetch_end) {
        const uintptr_t ahead =
            tile_address + static_cast<uintptr_t>(sources[k + kLookahead]) * row_bytes;
        PrefetchLines<kHalfBytes>(ahead);
        if constexpr (kHalfBytes >= kLineBytes)
          PrefetchLines<kHalfBytes>(ahead + second * sizeof(T));
        PrefetchLines<1>(ahead + columns * sizeof(T) - 1);
      }
      const int64_t source = sources[k];
      if (HWY_UNLIKELY(static_cast<uint64_t>(source) >= static_cast<uint64_t>(table_rows)))
        return false;
      const T* const from = table + source * width + column;
      left.Add(weights[k], from);
      right.Add(weights[k], from + second);
    }
    left.Finish(divisor, end - begin, store, output, row * width + column);
    right.Finish(divisor, end - begin, store, output, row * width + column + second);
  }
  if (store == Store::kPastCaches) hwy::FlushStream();
  return true;
}

/// Picks the narrowest tile that covers `columns`.
template <class T, class Index, int64_t kHalf>
bool SumNarrowestTile(const RowSums& task, int64_t column, int64_t columns) {
  if constexpr (kHalf > 1) {
    if (columns <= kHalf) return SumNarrowestTile<T, Index, kHalf / 2>(task, column, columns);
  }
  return SumTile<T, Index, kHalf>(task, column, columns);
}

template <class T, class Index>
bool SumTiles(const RowSums& task) {
  constexpr int64_t kWidest = kSumRegisters * kFullLanes<T>;
  for (int64_t column = task.first_column; column < task.end_column; column += kWidest) {
    const int64_t columns = std::min(kWidest, task.end_column - column);
    if (!SumNarrowestTile<T, Index, kWidest / 2>(task, column, columns)) return false;
  }
  return true;
}

}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
