// The terms of row sums from a table of one column, a vector at a time.
#if defined(SPORADIC_TERM_GROUPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SPORADIC_TERM_GROUPS_INL_H_
#undef SPORADIC_TERM_GROUPS_INL_H_
#else
#define SPORADIC_TERM_GROUPS_INL_H_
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

/// Swaps rows and lanes of eight vectors, each of eight 32-bit lanes.
/// The shuffles are found through their arguments, as the target without vectors has none.
template <class D>
HWY_INLINE void TransposeLanes(D d, std::array<hn::Vec<D>, 8>& v) {
  std::array<hn::Vec<D>, 8> mixed;
  // Within each half of a vector, two perfect shuffles transpose four rows.
  HWY_UNROLL(2)
  for (int round = 0; round < 2; ++round, v = mixed) {
    HWY_UNROLL(4)
    for (size_t i = 0; i < 4; ++i) {
      const size_t row = i / 2 * 4 + i % 2;
      mixed[2 * i] = InterleaveLower(d, v[row], v[row + 2]);
      mixed[2 * i + 1] = InterleaveUpper(d, v[row], v[row + 2]);
    }
  }
  HWY_UNROLL(4)
  for (size_t i = 0; i < 4; ++i) {
    v[i] = ConcatLowerLower(d, mixed[i + 4], mixed[i]);
    v[i + 4] = ConcatUpperUpper(d, mixed[i + 4], mixed[i]);
  }
}

/// The terms of a few consecutive entries, in the lanes of a vector.
template <class T, class Index, bool kIsWeighted>
class TermGroups {
  using Sum = Accumulator<T>;
  using Unsigned = std::make_unsigned_t<Index>;

 public:
  static constexpr int64_t kSize = std::min<int64_t>(kFullLanes<T>, sizeof(Sum) > 4 ? 4 : 8);
  using Tag = hn::CappedTag<Sum, kSize>;
  static constexpr bool kFindsBands = kIsWeighted && kSize == 8 && std::is_same_v<T, float>;

  TermGroups(const RowSums& task, const void* sources, const void* weights)
      : sources_(static_cast<const Unsigned*>(sources)),
        weights_(static_cast<const Sum*>(weights)),
        table_(static_cast<const T*>(task.table)),
        limit_(std::min<uint64_t>(task.table_rows, Unsigned{1} << (8 * sizeof(Index) - 1))) {}

  /// Adds the groups from `k` on, all but the one that reaches `end`, and moves `k` to that. This
  /// and the next are false if a source is outside the table.
  HWY_INLINE bool AddAllButLast(int64_t& k, int64_t end, hn::Vec<Tag>& sums) const {
    for (const int64_t last = end - kSize; k < last; k += kSize) {
      PrefetchBeyond(k);
      if (HWY_UNLIKELY(!IsBelow(k, limit_))) return false;
      if constexpr (kIsWeighted && std::is_floating_point_v<Sum>) {
        sums = hn::MulAdd(Gather(k), hn::LoadU(Tag(), weights_ + k), sums);
      } else {
        sums += TermsAt(k);
      }
    }
    return true;
  }

  /// Reads the whole group at `k`, and adds its first `count` terms.
  HWY_INLINE bool AddLast(int64_t k, int64_t count, hn::Vec<Tag>& sums) const {
    PrefetchBeyond(k);
    if (HWY_UNLIKELY(!IsBelow(k, limit_))) return false;
    sums += FirstOf(TermsAt(k), count);
    return true;
  }

  /// A band is `kSize` rows of one length, each with the sources of the row before plus one, as on
  /// a grid. This is the quick part of the test, for the rows from `pointers[0]` on.
  HWY_INLINE bool MayBeBand(const int64_t* pointers) const {
    const int64_t length = pointers[1] - pointers[0];
    return pointers[kSize] - pointers[0] == kSize * length && length > 1 &&
           sources_[pointers[1]] == sources_[pointers[0]] + 1;
  }

  /// False if they are no band within the table. One load gets an entry's element for every row,
  /// and each row then gets the very sums that it would alone.
  HWY_NOINLINE bool SumBand(const int64_t* pointers, Sum* totals) const {
    if (!IsBand(pointers)) return false;
    const Tag d;
    const int64_t first = pointers[0];
    const int64_t length = pointers[1] - first;
    Vectors sums;
    sums.fill(hn::Zero(d));
    int64_t done = 0;
    for (; done + kSize < length; done += kSize) AddToBand<false>(first, length, done, sums);
    AddToBand<true>(first, length, done, sums);
    HWY_UNROLL(8)
    for (int64_t row = 0; row < kSize; ++row) totals[row] = TotalOf(d, sums[row]);
    return true;
  }

 private:
  using Vectors = std::array<hn::Vec<Tag>, kSize>;

  /// Adds to each row of a band the group after its first `done` entries.
  template <bool kIsLast>
  HWY_INLINE void AddToBand(int64_t first, int64_t length, int64_t done, Vectors& sums) const {
    const Tag d;
    Vectors elements;
    HWY_UNROLL(8)
    for (int64_t j = 0; j < kSize; ++j)
      elements[j] = hn::LoadU(d, table_ + sources_[first + done + j]);
    TransposeLanes(d, elements);
    const Sum* weights = weights_ + first + done;
    HWY_UNROLL(8)
    for (int64_t row = 0; row < kSize; ++row, weights += length) {
      if (row % 2 == 0) PrefetchBeyond(first + (done + row) * kSize);
      sums[row] = kIsLast
                      ? sums[row] + FirstOf(elements[row] * hn::LoadU(d, weights), length - done)
                      : hn::MulAdd(elements[row], hn::LoadU(d, weights), sums[row]);
    }
  }

  HWY_INLINE bool IsBand(const int64_t* pointers) const {
    const int64_t length = pointers[1] - pointers[0];
    bool is_band = limit_ >= kSize;
    for (int64_t row = 1; row < kSize; ++row)
      is_band &= pointers[row + 1] - pointers[row] == length;
    for (int64_t k = pointers[0]; k < pointers[1]; k += kSize) {
      is_band &= IsBelow(k, limit_ - (kSize - 1));
    }
    if (!is_band) return false;
    const hn::CappedTag<Unsigned, kSize> d;
    const auto lanes = static_cast<int64_t>(hn::Lanes(d));
    auto misses = hn::Zero(d);
    const Unsigned* const last = sources_ + pointers[kSize] - lanes;
    for (const Unsigned* next = sources_ + pointers[1]; next < last; next += lanes) {
      misses = hn::Or(misses, StepsLessOne(d, next, length));
    }
    misses = hn::Or(misses, StepsLessOne(d, last, length));  // It may overlap the one before.
    return hn::AllTrue(d, hn::Eq(misses, hn::Zero(d)));
  }

  template <class D>
  HWY_INLINE static hn::Vec<D> StepsLessOne(D d, const Unsigned* sources, int64_t length) {
    return hn::LoadU(d, sources) - hn::LoadU(d, sources - length) - hn::Set(d, 1);
  }

  HWY_INLINE static hn::Vec<Tag> FirstOf(hn::Vec<Tag> terms, int64_t count) {
    return hn::IfThenElseZero(hn::FirstN(Tag(), static_cast<uint8_t>(count)), terms);
  }

  HWY_INLINE bool IsBelow(int64_t k, Unsigned limit) const {
    const hn::CappedTag<Unsigned, kSize> d;
    bool is_inside = true;
    for (size_t i = 0; i < kSize; i += hn::Lanes(d)) {
      is_inside &=
          hn::AllFalse(d, hn::Not(hn::Lt(hn::LoadU(d, sources_ + k + i), hn::Set(d, limit))));
    }
    return is_inside;
  }

  HWY_INLINE hn::Vec<Tag> TermsAt(int64_t k) const {
    return kIsWeighted ? Gather(k) * hn::LoadU(Tag(), weights_ + k) : Gather(k);
  }

  HWY_INLINE void PrefetchBeyond(int64_t k) const {
    constexpr int64_t kAhead = 1024;
    PrefetchLines<1, kSecondLevel>(reinterpret_cast<uintptr_t>(sources_ + k) +
                                   kAhead * sizeof(Index));
    if (!kIsWeighted) return;
    PrefetchLines<1, kSecondLevel>(reinterpret_cast<uintptr_t>(weights_ + k) +
                                   kAhead * sizeof(Sum));
  }

  HWY_INLINE hn::Vec<Tag> Gather(int64_t k) const {
    return Gather(sources_ + k, std::make_index_sequence<kSize>());
  }
  /// Plain loads into the lanes beat the gather instructions.
  template <size_t... kLane>
  HWY_INLINE hn::Vec<Tag> Gather(const Unsigned* rows,
                                 std::index_sequence<kLane...> /*all*/) const {
    using Packed [[gnu::vector_size(kSize * sizeof(Sum))]] = Sum;
    const Packed packed{static_cast<Sum>(table_[rows[kLane]])...};
    std::array<Sum, kSize> lanes;
    std::memcpy(lanes.data(), &packed, sizeof(packed));
    return hn::LoadU(Tag(), lanes.data());
  }

  const Unsigned* sources_;
  const Sum* weights_;
  const T* table_;
  Unsigned limit_;
};

}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
