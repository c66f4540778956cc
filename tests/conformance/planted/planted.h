#pragma once

#include <sporadic/kernel.h>
#include <sporadic/ops.h>

#include <string_view>
#include <vector>

// Plain kernels, for the device "planted" or, if PLANTED_DEVICE says so, in the place of the CPU's.
// They are right, but for the mistake that PLANTED_MISTAKE names.

namespace planted {

using namespace sporadic;

inline constexpr DTypeSet kData = DType::kFloat16 | DType::kFloat32 | DType::kFloat64;

bool Makes(std::string_view mistake);
/// For the dtypes `kData`.
KernelRegistration Register(PrimitivePtr primitive, KernelFactory factory);

/// Copies of a tensor's elements, from either memory.
std::vector<int64_t> IndicesOf(const Tensor& tensor);
std::vector<double> ValuesOf(const Tensor& tensor);

/// As a plain accumulator holds it, which is float32 for all but float64.
inline double PartialSum(double sum, DType dtype) {
  return dtype == DType::kFloat64 ? sum : static_cast<float>(sum);
}

/// Rounds to the tensor's dtype.
void Store(Tensor& tensor, int64_t i, double value);
void StoreAll(Tensor& tensor, const std::vector<double>& values);

/// Refuses pointers that do not rise from 0 to `entries`.
void ExpectPointers(const std::vector<int64_t>& pointers, int64_t entries, const std::string& name);

}  // namespace planted
