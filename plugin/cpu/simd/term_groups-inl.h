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

/// The first four columns of eight rows of 32-bit elements, which start `stride` apart.
/// The shuffles are found through their arguments, as the target without vectors has none.
template <class D>
HWY_INLINE std::array<hn::Vec<D>, 4> LoadColumns(D d, const hn::TFromD<D>* rows, int64_t stride) {
  const hn::Half<D> half;
  std::array<hn::Vec<D>, 4> v;
  HWY_UNROLL(4)
  for (int64_t i = 0; i < 4; ++i)
    v[i] = Combine(d, hn::LoadU(half, rows + (i + 4) * stride), hn::LoadU(half, rows + i * stride));
  // Within each half of a vector, two perfect shuffles transpose four rows.
  HWY_UNROLL(2)
  for (int round = 0; round < 2; ++round) {
    v = {InterleaveLower(d, v[0], v[2]), InterleaveUpper(d, v[0], v[2]),
         InterleaveLower(d, v[1], v[3]), InterleaveUpper(d, v[1], v[3])};
  }
  return v;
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
      sums = PlusTermsAt(k, sums);
    }
    return true;
  }

  /// Reads the whole group at `k`, and adds its first `count` terms.
  HWY_INLINE bool AddLast(int64_t k, int64_t count, hn::Vec<Tag>& sums) const {
    PrefetchBeyond(k);
    if (HWY_UNLIKELY(!IsBelow(k, limit_))) return false;
    const auto is_own = hn::FirstN(Tag(), static_cast<uint8_t>(count));
    sums = hn::IfThenElse(is_own, PlusTermsAt(k, sums), sums);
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
    const int64_t first = pointers[0];
    const int64_t length = pointers[1] - first;
    bool is_even = limit_ >= kSize;
    for (int64_t row = 1; row < kSize; ++row)
      is_even &= pointers[row + 1] - pointers[row] == length;
    if (!is_even) return false;

    Vectors sums;
    HWY_UNROLL(8)  // `fill` would become a string instruction, and keep the sums in memory.
    for (auto& sum : sums) sum = hn::Zero(Tag());
    int64_t done = 0;
    for (; done + kSize < length; done += kSize) {
      if (!AddToBand(first, length, done, kSize, sums)) return false;
    }
    if (!AddToBand(first, length, done, length - done, sums)) return false;
    // In the order in which `TotalOf` adds lanes.
    const auto even = (sums[0] + sums[4]) + (sums[2] + sums[6]);
    const auto odd = (sums[1] + sums[5]) + (sums[3] + sums[7]);
    hn::StoreU(even + odd, Tag(), totals);
    return true;
  }

 private:
  /// One for each place in a group, with a lane for each row of a band.
  using Vectors = std::array<hn::Vec<Tag>, kSize>;

  /// Adds to each row of a band the `count` terms after its first `done`.
  HWY_INLINE bool AddToBand(int64_t first, int64_t length, int64_t done, int64_t count,
                            Vectors& sums) const {
    const int64_t k = first + done;
    HWY_UNROLL(4)
    for (int64_t row = 0; row < kSize; row += 2) PrefetchBeyond(first + (done + row) * kSize);
    if (!IsBelow(k, limit_ - (kSize - 1)) || !RisesByOne(k, length, count)) return false;
    HWY_UNROLL(2)
    for (int64_t half = 0; half < kSize; half += 4) {
      if (half >= count) break;
      const auto weights = LoadColumns(Tag(), weights_ + k + half, length);
      HWY_UNROLL(4)
      for (int64_t j = 0; j < 4; ++j) {
        if (half + j >= count) break;
        const auto elements = hn::LoadU(Tag(), table_ + sources_[k + half + j]);
        sums[half + j] = hn::MulAdd(elements, weights[j], sums[half + j]);
      }
    }
    return true;
  }

  /// Whether the `count` sources from `k` on do so from each row of a band to the next.
  HWY_INLINE bool RisesByOne(int64_t k, int64_t length, int64_t count) const {
    const hn::CappedTag<Unsigned, kSize> d;
    bool rises = true;
    for (int64_t i = 0; i < count; i += hn::Lanes(d)) {
      auto above = hn::LoadU(d, sources_ + k + i);
      auto misses = hn::Zero(d);
      HWY_UNROLL(8)
      for (int64_t row = 1; row < kSize; ++row) {
        const auto own = hn::LoadU(d, sources_ + k + i + row * length);
        misses = hn::Or(misses, own - above - hn::Set(d, 1));
        above = own;
      }
      misses = hn::IfThenElseZero(hn::FirstN(d, static_cast<uint8_t>(count - i)), misses);
      rises &= hn::AllTrue(d, hn::Eq(misses, hn::Zero(d)));
    }
    return rises;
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

  HWY_INLINE hn::Vec<Tag> PlusTermsAt(int64_t k, hn::Vec<Tag> sums) const {
    if constexpr (!kIsWeighted) {
      return sums + LoadSources(k);
    } else if constexpr (std::is_floating_point_v<Sum>) {
      return hn::MulAdd(LoadSources(k), hn::LoadU(Tag(), weights_ + k), sums);
    } else {
      return sums + LoadSources(k) * hn::LoadU(Tag(), weights_ + k);
    }
  }

  HWY_INLINE void PrefetchBeyond(int64_t k) const {
    constexpr int64_t kAhead = kPrefetchesFar ? 1024 : 384;
    PrefetchLines<1, kSecondLevel>(reinterpret_cast<uintptr_t>(sources_ + k) +
                                   kAhead * sizeof(Index));
    if (!kIsWeighted) return;
    PrefetchLines<1, kSecondLevel>(reinterpret_cast<uintptr_t>(weights_ + k) +
                                   kAhead * sizeof(Sum));
  }

  HWY_INLINE hn::Vec<Tag> LoadSources(int64_t k) const {
    return LoadSources(sources_ + k, std::make_index_sequence<kSize>());
  }
  /// Plain loads into the lanes beat the gather instructions.
  template <size_t... kLane>
  HWY_INLINE hn::Vec<Tag> LoadSources(const Unsigned* rows,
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
