#include "simd/softmax.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "simd/functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/softmax.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.
//
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `body(k, mask)` for each vector of a row with elements. A loop over the few elements of a
/// short row would mispredict its end; most rows fit one vector.
template <class D, class Body>
HWY_INLINE void ForEachVector(D d, int64_t begin, int64_t end, const Body& body) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  do {
    body(begin, hn::FirstN(d, std::min(end - begin, lanes)));
    begin += lanes;
  } while (begin < end);
}

/// Reads and writes the first lanes of a vector, and touches nothing from the element `end` on.
/// Where a masked access could touch the lanes that it leaves out, it takes whole vectors instead.
template <class D>
class FirstLanes {
  using Float = hn::TFromD<D>;

 public:
  explicit FirstLanes(int64_t end) : end_(end) {}

  HWY_INLINE hn::Vec<D> Load(hn::Mask<D> mask, const Float* all, int64_t k) const {
    if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
      return hn::IfThenElseZero(mask, LoadWhole(all, k));
    } else {
      return hn::MaskedLoad(mask, D(), all + k);
    }
  }

  HWY_INLINE void Store(hn::Vec<D> some, hn::Mask<D> mask, Float* all, int64_t k) const {
    if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
      StoreWhole(hn::IfThenElse(mask, some, LoadWhole(all, k)), all, k);
    } else {
      hn::BlendedStore(some, mask, D(), all + k);
    }
  }

 private:
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  HWY_INLINE hn::Vec<D> LoadWhole(const Float* all, int64_t k) const {
    if (HWY_LIKELY(k + kLanes <= end_)) return hn::LoadU(D(), all + k);
    std::array<Float, kLanes> last{};
    std::copy(all + k, all + end_, last.data());
    return hn::LoadU(D(), last.data());
  }

  HWY_INLINE void StoreWhole(hn::Vec<D> whole, Float* all, int64_t k) const {
    if (HWY_LIKELY(k + kLanes <= end_)) return hn::StoreU(whole, D(), all + k);
    std::array<Float, kLanes> last;
    hn::StoreU(whole, D(), last.data());
    std::copy_n(last.data(), end_ - k, all + k);
  }

  int64_t end_;
};

/// The exponentials of all these rows are taken at once, so short rows fill the vectors too. They
/// are kept in `powers`, which may be `out`. All three start at the first row.
template <class Float>
void SoftmaxOfRowsVia(std::span<const int64_t> rows, const Float* in, Float* powers, Float* out,
                      SoftmaxForm form) {
  using Tag = hn::CappedTag<Float, 64 / sizeof(Float)>;
  const Tag d;
  const int64_t origin = rows.front();
  const FirstLanes<Tag> lanes(rows.back() - origin);
  const auto for_each_row = [&](const auto& body) HWY_ATTR {
    for (size_t row = 1; row < rows.size(); ++row) {
      if (rows[row - 1] == rows[row]) continue;
      body(rows[row - 1] - origin, rows[row] - origin);
    }
  };
  // A NaN is passed over here, and then spreads through the sum.
  const auto subtract_largest = [&](int64_t begin, int64_t end, Float* to, Float more) HWY_ATTR {
    auto largest = hn::Set(d, -std::numeric_limits<Float>::infinity());
    ForEachVector(d, begin, end, [&](int64_t k, auto mask) HWY_ATTR {
      const auto x = lanes.Load(mask, in, k);
      largest = hn::IfThenElse(hn::And(mask, hn::Gt(x, largest)), x, largest);
    });
    largest = hn::MaxOfLanes(d, largest);
    ForEachVector(d, begin, end, [&](int64_t k, auto mask) HWY_ATTR {
      lanes.Store(lanes.Load(mask, in, k) - largest - hn::Set(d, more), mask, to, k);
    });
  };
  // Lanes add a few vectors each, and doubles add those, so the error does not grow with the row.
  const auto sum_of = [&](int64_t begin, int64_t end) HWY_ATTR {
    const auto block = static_cast<int64_t>(16 * hn::Lanes(d));
    double total = 0;
    do {
      auto sums = hn::Zero(d);
      ForEachVector(d, begin, std::min(begin + block, end),
                    [&](int64_t k, auto mask) HWY_ATTR { sums += lanes.Load(mask, powers, k); });
      total += hn::GetLane(hn::SumOfLanes(d, sums));
      begin += block;
    } while (begin < end);
    return total;
  };

  for_each_row([&](int64_t begin, int64_t end)
                   HWY_ATTR { subtract_largest(begin, end, powers, 0); });
  ChooseMap(Function::kExp, DTypeOf<Float>())(powers, powers, powers, rows.back() - origin);
  for_each_row([&](int64_t begin, int64_t end) HWY_ATTR {
    const double sum = sum_of(begin, end);
    if (form == SoftmaxForm::kLogarithm) {
      return subtract_largest(begin, end, out, static_cast<Float>(std::log(sum)));
    }
    const auto scale = hn::Set(d, static_cast<Float>(1 / sum));
    ForEachVector(d, begin, end, [&](int64_t k, auto mask) HWY_ATTR {
      lanes.Store(lanes.Load(mask, powers, k) * scale, mask, out, k);
    });
  });
}

/// Short rows go through a buffer: in place, each row's loads would wait for the masked store
/// before them.
template <class Float>
void SoftmaxOfRows(std::span<const int64_t> rows, const void* logits, void* result,
                   SoftmaxForm form) {
  alignas(64) std::array<Float, 2048> buffer;
  while (rows.size() > 1) {
    const int64_t first = rows.front();
    const auto fitting =
        std::ranges::upper_bound(rows, first + std::ssize(buffer)) - rows.begin() - 1;
    const auto count = std::max<int64_t>(fitting, 1);
    Float* const out = static_cast<Float*>(result) + first;
    SoftmaxOfRowsVia(rows.first(count + 1), static_cast<const Float*>(logits) + first,
                     fitting > 0 ? buffer.data() : out, out, form);
    rows = rows.subspan(count);
  }
}

SoftmaxFunction ChooseSoftmaxHere(DType dtype) {
  return dtype == DType::kFloat64 ? SoftmaxOfRows<double> : SoftmaxOfRows<float>;
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(ChooseSoftmaxHere);

SoftmaxFunction ChooseSoftmax(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(ChooseSoftmaxHere)(dtype);
}

}  // namespace sporadic::cpu
#endif
