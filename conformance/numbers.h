#pragma once

#include <sporadic/tensor.h>

#include <complex>
#include <random>
#include <vector>

// One type of number for all dtypes but strings, so that no judge is written for each.

namespace sporadic::kit {

using Number = std::complex<double>;
using Numbers = std::vector<Number>;
using Ints = std::vector<int64_t>;

inline constexpr DTypeSet kInexact = dtypes::kFloat | dtypes::kComplex;

inline bool HoldsFloats(const Tensor& tensor) { return dtypes::kFloat.contains(tensor.dtype()); }
/// False only for floats with a NaN or an infinity among them.
bool IsFinite(const Tensor& tensor);

Numbers NumbersOf(const Tensor& tensor);
/// Floats are rounded once, and integers wrap.
Tensor TensorOf(const Numbers& numbers, DType dtype, const Shape& shape);
Tensor Converted(const Tensor& tensor, DType dtype);
/// float64 for a float, complex128 for a complex number, and otherwise the same.
DType Widest(DType dtype);

/// These are for int32 and int64.
Ints IntsOf(const Tensor& tensor);
Tensor TensorOf(const Ints& ints, DType dtype, const Shape& shape);

/// The distance from 1 to the next number of a float or complex dtype.
double EpsilonOf(DType dtype);

/// Draws the same numbers on every platform, which the standard distributions do not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  int64_t Below(int64_t limit) { return static_cast<int64_t>(engine_() % limit); }
  bool OneIn(int64_t count) { return Below(count) == 0; }
  double Between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  double Sign() { return OneIn(2) ? -1 : 1; }
  template <class Range>
  auto Among(const Range& choices) {
    return choices[Below(std::ssize(choices))];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace sporadic::kit
