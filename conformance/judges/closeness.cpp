#include <sporadic/conformance.h>
#include <sporadic/internal/element.h>
#include <sporadic/internal/message.h>

#include <cfloat>
#include <cmath>

#include "growth/hints.h"
#include "judges/judges.h"

namespace sporadic::kit {
namespace {

bool IsWhole(Number x) {
  return x.real() == std::floor(x.real()) && x.imag() == std::floor(x.imag());
}
double SizeOfNumber(Number x) { return std::abs(x.real()) + std::abs(x.imag()); }

double LargestOf(DType dtype) {
  if (dtype == DType::kFloat16) return 65'504;
  if (dtype == DType::kBFloat16) return 0x1.fep127;
  return EpsilonOf(dtype) > DBL_EPSILON ? FLT_MAX : DBL_MAX;
}

template <class Change>
Call WithEachNumber(const Call& call, const Change& change) {
  return WithEach(call, kInexact, [&](const Tensor& tensor) {
    Numbers numbers = NumbersOf(tensor);
    for (Number& x : numbers) x = change(x);
    return TensorOf(numbers, tensor.dtype(), tensor.shape());
  });
}

/// What the inputs say of the rounding errors to expect.
struct Scale {
  explicit Scale(const Call& call) {
    for (const Tensors& tensors : call.inputs) {
      for (const Tensor& tensor : tensors) {
        terms = std::max(terms, static_cast<double>(tensor.size()));
        if (!kInexact.contains(tensor.dtype())) continue;
        Number sum = 0;
        for (const Number x : NumbersOf(tensor)) {
          if (!std::isfinite(SizeOfNumber(x))) continue;
          are_whole = are_whole && IsWhole(x);
          largest = std::max(largest, SizeOfNumber(x));
          sum += x;
        }
        if (tensor.size() > 1)
          offset = std::max(offset, SizeOfNumber(sum) / static_cast<double>(tensor.size()));
      }
    }
  }

  double terms = 1;    ///< No sum has more.
  double largest = 0;  ///< Of all inputs.
  double offset = 0;   ///< Their mean: sums of terms of one sign gather errors of one sign.
  bool are_whole = true;
};

/// Most results are close enough by the first bound. The others cost further runs of the standard.
class Comparison {
 public:
  Comparison(const Call& call, const Standard& standard, bool rounds_each_step)
      : call_(&call), standard_(&standard), rounds_each_step_(rounds_each_step), scale_(call) {}

  /// The first element of result `r` that is too far off, if any.
  std::optional<int64_t> FirstMismatch(size_t r, const Tensor& got, const Tensor& want) {
    const bool is_half = dtypes::kHalf.contains(got.dtype());
    const double epsilon = EpsilonOf(is_half ? DType::kFloat32 : got.dtype());  // That of sums.
    const double own_epsilon = EpsilonOf(got.dtype());
    const double step = is_half && rounds_each_step_ ? 4 * own_epsilon : 32 * epsilon;
    const double drift = epsilon * scale_.terms / 4;
    const double functions = epsilon > DBL_EPSILON ? 2e-5 : 1e-11;  // Such as exp and erf.
    const double rounding = is_half ? own_epsilon : 0;
    const double quantum = got.dtype() == DType::kFloat16 ? 0x1p-24
                           : epsilon > DBL_EPSILON        ? FLT_MIN
                                                          : DBL_MIN;
    // A small result may be the difference of numbers as large as the inputs.
    const double cancelled = is_half && rounds_each_step_ ? step * scale_.largest
                                                          : step * std::min(scale_.largest, 1.0) +
                                                                2 * epsilon * scale_.largest;
    const double floor =
        quantum +
        (GivesShares(*call_->primitive) ? step / scale_.terms : cancelled + drift * scale_.offset);
    const double largest = LargestOf(got.dtype());

    const Numbers gotten = NumbersOf(got);
    const Numbers wanted = NumbersOf(want);
    const bool is_exact =
        scale_.are_whole && !(is_half && rounds_each_step_) && std::ranges::all_of(wanted, IsWhole);
    for (int64_t i = 0; i < got.size(); ++i) {
      const auto distance = [&](double a, double b) {
        if (std::isnan(a) || std::isnan(b)) return std::isnan(a) == std::isnan(b) ? 0 : HUGE_VAL;
        return std::abs(std::clamp(a, -largest, largest) - std::clamp(b, -largest, largest));
      };
      const double error = std::max(distance(gotten[i].real(), wanted[i].real()),
                                    distance(gotten[i].imag(), wanted[i].imag()));
      // Devices differ in which parts of a complex infinity are NaN.
      const bool are_infinite = dtypes::kComplex.contains(got.dtype()) &&
                                !std::isfinite(SizeOfNumber(gotten[i])) &&
                                !std::isfinite(SizeOfNumber(wanted[i]));
      if (error == 0 || are_infinite) continue;
      const double size = std::fmin(SizeOfNumber(wanted[i]), largest);
      const auto allows = [&](double magnitude, double sensitivity) {
        const double general = floor + functions * size + (step + drift) * magnitude + sensitivity;
        // Whole numbers sum exactly in any order, for as long as the accumulator holds them.
        const bool sums_exactly = is_exact && magnitude * epsilon < 1;
        return error <= rounding * size + (sums_exactly ? std::min(general, 0.25) : general);
      };
      if (std::isfinite(error) && allows(size, 0)) continue;
      const double magnitude = Magnitude(r, i, wanted);
      if (allows(magnitude, 0)) continue;
      if (is_exact || !allows(magnitude, Sensitivity(r, i, wanted, epsilon))) return i;
    }
    return std::nullopt;
  }

 private:
  /// Each result as numbers, or none if the standard refuses the changed call.
  std::vector<Numbers> ResultsOf(const Call& changed) const {
    std::vector<Numbers> results;
    try {
      for (const Tensor& result : (*standard_)(changed))
        results.push_back(kInexact.contains(result.dtype()) ? NumbersOf(result) : Numbers());
    } catch (const Error& refusal) {
      if (refusal.kind() == ErrorKind::kInternal) throw;
    }
    return results;
  }

  /// The result for the magnitudes of the inputs: for a sum, the sum of its absolute terms.
  double Magnitude(size_t r, int64_t i, const Numbers& wanted) {
    if (!magnitudes_) {
      magnitudes_ = ResultsOf(WithEachNumber(*call_, [](Number x) {
        return Number(std::isfinite(SizeOfNumber(x)) ? SizeOfNumber(x) : 1);
      }));
    }
    const double own = SizeOfNumber(wanted[i]);
    const bool is_known = r < magnitudes_->size() && (*magnitudes_)[r].size() == wanted.size();
    const double magnitude = is_known ? SizeOfNumber((*magnitudes_)[r][i]) : 0;
    if (!std::isfinite(own)) return 0;
    // That of exp(|x|), say, would excuse anything, and is no sum of terms.
    return magnitude <= scale_.terms * std::pow(1 + scale_.largest, 3) ? std::max(magnitude, own)
                                                                       : own;
  }

  /// How far the result moves with the last bits of the inputs, as it does at a step.
  double Sensitivity(size_t r, int64_t i, const Numbers& wanted, double epsilon) {
    constexpr size_t kNudges = 8;
    while (nudged_.size() <= kNudges) {
      // In pairs, one the opposite of the other, and in a dtype that has the bits for it. The last
      // is not moved: under a law the standard is the tested kernel, which need not give `wanted`.
      Random random(nudged_.size() / 2);
      const double sign = nudged_.size() % 2 == 0 ? 1 : -1;
      const double nudge = nudged_.size() == kNudges ? 0 : sign * 4 * epsilon;
      const Call wide = Converted(*call_, dtypes::kHalf, DType::kFloat32);
      nudged_.push_back(ResultsOf(
          WithEachNumber(wide, [&](Number x) { return x * (1 + random.Sign() * nudge); })));
    }
    const auto has_it = [&](const std::vector<Numbers>& results) {
      return r < results.size() && results[r].size() == wanted.size();
    };
    const Number unmoved = has_it(nudged_.back()) ? nudged_.back()[r][i] : wanted[i];
    double most = 0;
    for (const std::vector<Numbers>& results : nudged_) {
      if (!has_it(results)) continue;
      const bool is_at_edge_of_domain =
          std::isnan(results[r][i].real()) != std::isnan(unmoved.real());
      if (is_at_edge_of_domain) return HUGE_VAL;
      const double moved = SizeOfNumber(results[r][i] - unmoved);
      if (std::isfinite(moved)) most = std::max(most, moved);
    }
    return most;
  }

  const Call* call_;
  const Standard* standard_;
  bool rounds_each_step_;
  Scale scale_;
  std::optional<std::vector<Numbers>> magnitudes_;
  std::vector<std::vector<Numbers>> nudged_;
};

}  // namespace

void ExpectClose(const Call& call, const Tensors& got, const Tensors& want,
                 const Standard& standard, bool rounds_each_step) {
  if (std::ranges::equal(got, want, Identical)) return;
  Comparison comparison(call, standard, rounds_each_step);
  for (size_t r = 0; r < got.size(); ++r) {
    if (Identical(got[r], want[r])) continue;
    const auto name = [&] { return Trial(call, Feeding::kUnknownDims).result_names()[r]; };
    if (got[r].shape() != want[r].shape())
      Fail("{} is {}; expected {}", name(), got[r].shape(), want[r].shape());
    if (!kInexact.contains(got[r].dtype())) {
      if (const auto mismatch = Mismatch(got[r], Converted(want[r], got[r].dtype())))
        Fail("{}: {}", name(), *mismatch);
    } else if (const auto i = comparison.FirstMismatch(r, got[r], want[r])) {
      Fail("{}: element {} is {}; expected {}", name(), PositionToString(got[r].shape(), *i),
           ElementToString(got[r], *i), ElementToString(Converted(want[r], got[r].dtype()), *i));
    }
  }
}

}  // namespace sporadic::kit
