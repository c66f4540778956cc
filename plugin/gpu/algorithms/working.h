#pragma once

#include "unified/arithmetic.h"

// Numbers of any real dtype, in their working types or as keys.

namespace sporadic::gpu {

/// How many elements one thread takes at each level of a reduction or a running sum.
inline constexpr int64_t kFanIn = 32;

/// Elements of a real dtype, or bool, which is left to run time.
class Reals {
 public:
  explicit Reals(const Tensor& tensor)
      : data_(const_cast<void*>(DeviceData(tensor))),
        size_(tensor.size()),
        dtype_(tensor.dtype()) {}

  /// `W` is their working type.
  template <class W>
  __device__ W Get(int64_t i) const {
    W number{};
    At(i, [&]<class T>(const T& element) {
      if constexpr (std::is_same_v<Working<T>, W>) number = static_cast<W>(+element);
    });
    return number;
  }
  template <class W>
  __device__ void Set(int64_t i, W number) const {
    At(i, [&]<class T>(T& element) { element = Convert<T>(number); });
  }

 private:
  template <DTypeSet kSet = kRealOrBool, class Visit>
  __device__ void At(int64_t i, const Visit& visit) const {
    constexpr DType kFirst = kSet.first();
    if (dtype_ == kFirst) {
      CheckAccess(i, size_);
      visit(static_cast<ElementOf<kFirst>*>(data_)[i]);
    } else if constexpr (kSet.size() > 1) {
      At<kSet - kFirst>(i, visit);
    }
  }

  void* data_;
  int64_t size_;
  DType dtype_;
};

/// The softmax of `scores` within each group, for each of their columns. They are working floats,
/// and have elements. `group_of` each score may be empty if they are in order. `epsilon`, if given,
/// is added to each sum.
void SoftmaxOfGroups(KernelContext& context, const Groups& groups, const Indices& group_of,
                     const Tensor& scores, const Tensor& epsilon, Tensor& result);

/// Keys that are equal exactly when the numbers are, and have `KeyBits`. As unsigned numbers, those
/// of integers keep their order. Every NaN becomes `nan_key`.
Ints Keys(KernelContext& context, const Tensor& numbers, uint64_t nan_key = 0);
template <class T>
__device__ uint64_t KeyOf(T number, uint64_t nan_key) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(number) - static_cast<uint64_t>(std::numeric_limits<T>::min());
  } else {
    const double wide = number;
    return std::isnan(wide) ? nan_key : wide == 0 ? 0 : std::bit_cast<uint64_t>(wide);
  }
}
inline int KeyBits(DType dtype) {
  return dtypes::kFloat.contains(dtype) ? 64 : 8 * static_cast<int>(SizeOf(dtype));
}
/// Where `key` first is among `sorted` ones, or -1.
__device__ inline int64_t FindKey(const Ints& sorted, int64_t key) {
  const int64_t place = PartitionPoint(0, sorted.size(), [&](int64_t i) {
    return static_cast<uint64_t>(sorted[i]) < static_cast<uint64_t>(key);
  });
  return place < sorted.size() && sorted[place] == key ? place : -1;
}

}  // namespace sporadic::gpu
