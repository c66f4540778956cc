#pragma once

#include <sporadic/internal/kernel_support.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "launch.h"
#include "runtime/queue.h"

// Views of device memory, which kernels capture by value. Only device code can read through them.
// Two leave the element type to run time: every thread takes the same branch, and one kernel serves
// all.

namespace sporadic::gpu {

/// Where a kernel finds the elements. The emulator could read host memory; a card would fault.
inline const void* DeviceData(const Tensor& tensor) {
  if (tensor.size() > 0 && tensor.is_on_host())
    throw Error("a kernel for the GPU was given host memory", ErrorKind::kInternal);
  return tensor.data();
}

// NOLINTBEGIN(*-explicit-*): a view converts to a more general one.

template <class T>
class Span {
 public:
  Span() = default;
  __host__ __device__ Span(T* data, int64_t size) : data_(data), size_(size) {}
  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  __host__ __device__ Span(Span<Mutable> other) : Span(other.data(), other.size()) {}

  __host__ __device__ T* data() const { return data_; }
  __host__ __device__ int64_t size() const { return size_; }
  __host__ __device__ bool empty() const { return size_ == 0; }
  Span subspan(int64_t first, int64_t count) const { return {data_ + first, count}; }
  __host__ __device__ T& operator[](int64_t i) const {
    CheckAccess(i, size_);
    return data_[i];
  }

 private:
  T* data_ = nullptr;
  int64_t size_ = 0;
};

using Ints = Span<const int64_t>;
/// Row r has the entries from element r up to element r + 1. They rise from 0 and never fall.
using Pointers = Ints;

template <class T>
Span<T> SpanAt(T* data, int64_t size) {
  return {data, size};
}

/// `T` is the element type, or several elements.
template <class T>
Span<const T> In(const Tensor& tensor) {
  return {static_cast<const T*>(DeviceData(tensor)),
          tensor.byte_size() / static_cast<int64_t>(sizeof(T))};
}
template <class T>
Span<T> Out(Tensor& tensor) {
  return {static_cast<T*>(tensor.mutable_data()), In<T>(tensor).size()};
}
template <class T>
Span<T> Scratch(KernelContext& context, int64_t count) {
  return {context.Scratch<T>(count).data(), count};
}

/// int32 or int64 elements, as int64, with the name that a message gives them.
class Indices {
 public:
  Indices() = default;
  Indices(std::string_view name, const Tensor& tensor)
      : name_(name),
        data_(DeviceData(tensor)),
        size_(tensor.size()),
        is_wide_(tensor.dtype() == DType::kInt64) {}
  Indices(std::string_view name, Ints elements)
      : name_(name), data_(elements.data()), size_(elements.size()) {}
  /// For elements that no message will name.
  Indices(const Tensor& tensor) : Indices("", tensor) {}
  __host__ __device__ Indices(Ints elements) : data_(elements.data()), size_(elements.size()) {}
  __host__ __device__ Indices(Span<int64_t> elements) : Indices(Ints(elements)) {}

  std::string_view name() const { return name_; }
  DType dtype() const { return is_wide_ ? DType::kInt64 : DType::kInt32; }
  const void* data() const { return data_; }
  __host__ __device__ int64_t size() const { return size_; }
  __host__ __device__ int64_t operator[](int64_t i) const {
    CheckAccess(i, size_);
    return is_wide_ ? static_cast<const int64_t*>(data_)[i] : static_cast<const int32_t*>(data_)[i];
  }
  /// Every `kStep`-th of the `count` elements from `first` on, and then zeros. There is no branch
  /// between their loads.
  template <int kTaken, int kStep = 1>
  __device__ std::array<int64_t, kTaken> Load(int64_t first, int count) const {
    std::array<int64_t, kTaken> elements;
    const auto load = [&](const auto* data) {
      SPORADIC_UNROLL
      for (int i = 0; i < kTaken; ++i) {
        const int offset = i * kStep;
        if (offset < count) CheckAccess(first + offset, size_);
        elements[i] = offset < count ? data[first + offset] : 0;
      }
    };
    is_wide_ ? load(static_cast<const int64_t*>(data_)) : load(static_cast<const int32_t*>(data_));
    return elements;
  }

 private:
  std::string_view name_;
  const void* data_ = nullptr;
  int64_t size_ = 0;
  bool is_wide_ = true;
};

// NOLINTEND(*-explicit-*)

/// Neighbouring elements, which one instruction loads or stores.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  __device__ T& operator[](int i) { return elements[i]; }
  __device__ const T& operator[](int i) const { return elements[i]; }

  T elements[kCount];
};

/// An int32 or int64 tensor, to be filled with numbers that are not negative.
class IndexCells {
 public:
  explicit IndexCells(Tensor& tensor)
      : data_(Out<char>(tensor).data()),
        size_(tensor.size()),
        is_wide_(tensor.dtype() == DType::kInt64) {}

  __host__ __device__ int64_t size() const { return size_; }
  /// Whether it fits.
  __device__ bool Set(int64_t i, int64_t value) const {
    CheckAccess(i, size_);
    if (is_wide_) {
      static_cast<int64_t*>(data_)[i] = value;
    } else {
      static_cast<int32_t*>(data_)[i] = static_cast<int32_t>(value);
    }
    return is_wide_ || value <= INT32_MAX;
  }

 private:
  void* data_;
  int64_t size_;
  bool is_wide_;
};

struct alignas(16) WideElement {
  uint64_t halves[2];
};

/// Elements of any dtype, to be moved.
class Elements {
 public:
  Elements() = default;
  Elements(const void* data, DType dtype, int64_t size)
      : data_(const_cast<void*>(data)), size_(size), bytes_(static_cast<int>(SizeOf(dtype))) {}
  explicit Elements(const Tensor& tensor)
      : Elements(DeviceData(tensor), tensor.dtype(), tensor.size()) {}

  __host__ __device__ int64_t size() const { return size_; }
  __device__ void Set(int64_t i, const Elements& from, int64_t j) const {
    CheckAccess(i, size_);
    CheckAccess(j, from.size_);
    WithWord([&](auto word) {
      static_cast<decltype(word)*>(data_)[i] = static_cast<decltype(word)*>(from.data_)[j];
    });
  }
  __device__ void SetZero(int64_t i) const {
    CheckAccess(i, size_);
    WithWord([&](auto zero) { static_cast<decltype(zero)*>(data_)[i] = zero; });
  }

 private:
  template <class Function>
  __device__ void WithWord(const Function& function) const {
    switch (bytes_) {
      case 1: return function(uint8_t{});
      case 2: return function(uint16_t{});
      case 4: return function(uint32_t{});
      case 8: return function(uint64_t{});
      default: return function(WideElement{});
    }
  }

  void* data_ = nullptr;
  int64_t size_ = 0;
  int bytes_ = 1;
};

}  // namespace sporadic::gpu
