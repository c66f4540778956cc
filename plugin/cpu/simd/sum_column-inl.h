// Row sums from a table of one column, vectorised across the entries.
#if defined(SPORADIC_SUM_COLUMN_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SPORADIC_SUM_COLUMN_INL_H_
#undef SPORADIC_SUM_COLUMN_INL_H_
#else
#define SPORADIC_SUM_COLUMN_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "simd/lanes-inl.h"
#include "simd/row_sums.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {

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

/// The terms of many rows are made first, in full vectors, and then each row's are added. So no
/// short row leaves lanes idle, or has a loop whose end would be mispredicted.
template <class T, class Index>
class ColumnSums {
  using Sum = Accumulator<T>;
  using Unsigned = std::make_unsigned_t<Index>;
  static constexpr int64_t kLanes = kFullLanes<T>;
  using Tag = hn::CappedTag<Sum, kLanes>;

 public:
  explicit ColumnSums(const RowSums& task)
      : sources_(static_cast<const Unsigned*>(task.sources)),
        weights_(static_cast<const Sum*>(task.weights)),
        table_(static_cast<const T*>(task.table)),
        limit_(std::min<uint64_t>(task.table_rows, Unsigned{1} << (8 * sizeof(Index) - 1))) {}

  /// False if a source is outside the table.
  template <class Store>
  HWY_INLINE bool Run(std::span<const int64_t> pointers, const Store& store) const {
    const Tag d;
    alignas(kLineBytes) std::array<Sum, kTermsAtOnce + kLanes> terms;
    auto sums = hn::Zero(d);
    int64_t k = pointers[0];
    for (size_t row = 0; row + 1 < pointers.size();) {
      const int64_t first = k;
      const int64_t last = std::min(first + kTermsAtOnce, pointers.back());
      if (!MakeTerms(first, last, terms.data())) return false;
      hn::StoreU(hn::Zero(d), d, &terms[last - first]);
      for (; row + 1 < pointers.size(); ++row) {
        const int64_t end = pointers[row + 1];
        for (; k + kLanes < std::min(end, last + 1); k += kLanes)
          sums += hn::LoadU(d, &terms[k - first]);
        if (end > last) break;  // It goes on after a whole number of its own vectors.
        sums += hn::IfThenElseZero(hn::FirstN(d, static_cast<uint8_t>(end - k)),
                                   hn::LoadU(d, &terms[k - first]));
        // Not std::exchange: unless it is inlined, it passes vectors by another target's rules.
        store(row, TotalOf(d, sums));
        sums = hn::Zero(d);
        k = end;
      }
    }
    return true;
  }

 private:
  static constexpr int64_t kTermsAtOnce = 512;

  HWY_INLINE bool MakeTerms(int64_t k, int64_t end, Sum* out) const {
    constexpr int64_t kAhead = kPrefetchesFar ? 1024 : 384;
    const hn::CappedTag<Unsigned, kLanes> indices;
    for (; k + kLanes <= end; k += kLanes, out += kLanes) {
      PrefetchLines<kLanes * sizeof(Index)>(reinterpret_cast<uintptr_t>(sources_ + k) +
                                            kAhead * sizeof(Index));
      for (int64_t i = 0; i < kLanes; i += hn::Lanes(indices)) {
        if (!hn::AllTrue(indices,
                         hn::Lt(hn::LoadU(indices, sources_ + k + i), hn::Set(indices, limit_))))
          return false;
      }
      auto terms = LoadSources(sources_ + k, std::make_index_sequence<kLanes>());
      if (weights_ != nullptr) {
        PrefetchLines<1>(reinterpret_cast<uintptr_t>(weights_ + k) + kAhead * sizeof(Sum));
        terms *= hn::LoadU(Tag(), weights_ + k);
      }
      hn::StoreU(terms, Tag(), out);
    }
    for (; k < end; ++k) {
      if (sources_[k] >= limit_) return false;
      *out++ = static_cast<Sum>(table_[sources_[k]]) * (weights_ != nullptr ? weights_[k] : 1);
    }
    return true;
  }

  /// Plain loads into the lanes beat the gather instructions.
  template <size_t... kLane>
  HWY_INLINE hn::Vec<Tag> LoadSources(const Unsigned* rows,
                                      std::index_sequence<kLane...> /*all*/) const {
    using Packed [[gnu::vector_size(kLanes * sizeof(Sum))]] = Sum;
    const Packed packed{static_cast<Sum>(table_[rows[kLane]])...};
    std::array<Sum, kLanes> lanes;
    std::memcpy(lanes.data(), &packed, sizeof(packed));
    return hn::LoadU(Tag(), lanes.data());
  }

  const Unsigned* sources_;
  const Sum* weights_;
  const T* table_;
  Unsigned limit_;
};

template <class T, class Index>
bool SumColumn(const RowSums& given) {
  const RowSums task = given;  // Stores may alias the original.
  return ColumnSums<T, Index>(task).Run(
      task.pointers, [&](int64_t row, Accumulator<T> total) HWY_ATTR {
        total = Divide(total, task.divisor, task.pointers[row + 1] - task.pointers[row]);
        if (sizeof(T) < sizeof total && task.store == Store::kAccumulators) {
          static_cast<Accumulator<T>*>(task.output)[row] = total;
        } else {
          static_cast<T*>(task.output)[row * task.output_step] = static_cast<T>(total);
        }
      });
}

}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
