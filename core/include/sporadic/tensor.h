#pragma once

#include <sporadic/dtype.h>
#include <sporadic/memory.h>
#include <sporadic/shape.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sporadic {

/// A dense row-major array with value semantics: copies share one buffer until one is written.
///
/// A tensor of n strings is one buffer too: n + 1 int64 offsets, from 0, and then the bytes.
class SPORADIC_API Tensor {
 public:
  /// No tensor; see `defined()`.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) = default;
  /// These leave no tensor behind.
  Tensor(Tensor&& other) noexcept { *this = std::move(other); }
  Tensor& operator=(Tensor&& other) noexcept {
    dtype_ = other.dtype_;
    borrowed_ = std::exchange(other.borrowed_, false);
    shape_ = std::move(other.shape_);
    size_ = std::exchange(other.size_, 0);
    data_ = std::exchange(other.data_, nullptr);
    owner_ = std::move(other.owner_);
    memory_ = std::exchange(other.memory_, nullptr);
    return *this;
  }
  ~Tensor() = default;

  /// Copies `values`, as a vector or into `shape`.
  template <class T>
  static Tensor Of(const std::vector<T>& values) {
    return Of(values, {std::ssize(values)});
  }
  template <class T>
  static Tensor Of(const std::vector<T>& values, Shape shape);
  template <class T>
  static Tensor Scalar(const T& value) {
    return Of(std::vector<T>{value}, {});
  }
  /// All zero, false or empty.
  static Tensor Zeros(DType dtype, Shape shape);
  /// To be filled by the caller. `string_bytes` is the total length of its strings.
  static Tensor Uninitialized(DType dtype, Shape shape, int64_t string_bytes = 0);

  /// Views the caller's memory, which is never written. It must stay valid and unchanged while the
  /// tensor is in use; `keep_alive` is held that long.
  template <class T>
  static Tensor Borrow(const T* data, Shape shape, std::shared_ptr<const void> keep_alive = {}) {
    return Borrow(DTypeOf<T>(), data, std::move(shape), std::move(keep_alive));
  }
  static Tensor Borrow(DType dtype, const void* data, Shape shape,
                       std::shared_ptr<const void> keep_alive = {});
  /// Takes over a block of `memory` that holds at least `BufferSize(dtype, shape, string_bytes)`.
  static Tensor Adopt(DType dtype, Shape shape, std::shared_ptr<void> block, const Memory& memory);
  /// Refuses a size beyond int64.
  static int64_t BufferSize(DType dtype, const Shape& shape, int64_t string_bytes = 0);

  bool defined() const { return memory_ != nullptr; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t rank() const { return shape_.rank(); }
  /// A negative axis counts from the end. One that the tensor lacks is refused.
  int64_t dim(int64_t axis) const { return shape_[axis]; }
  /// The number of elements.
  int64_t size() const { return size_; }
  bool is_borrowed() const { return borrowed_; }
  /// Whether writing would first take a private copy.
  bool is_shared() const { return borrowed_ || owner_.use_count() != 1; }
  bool is_in(const Memory& memory) const { return memory_ == &memory; }
  bool is_on_host() const { return memory_ == &HostMemory(); }

  /// The elements of a host tensor. Refuses a `T` that is not the dtype's.
  template <class T>
  std::span<const T> values() const& {
    static_assert(DTypeOf<T>() != DType::kString, "use string(i)");
    ExpectOnHost(DTypeOf<T>());
    return {static_cast<const T*>(data_), static_cast<size_t>(size_)};
  }
  /// The span would outlive a temporary: keep the tensor in a variable.
  template <class T>
  void values() const&& = delete;
  /// As `values`, after taking a private copy if the buffer is shared or borrowed.
  template <class T>
  std::span<T> mutable_values() & {
    const size_t count = values<T>().size();
    return {static_cast<T*>(mutable_data()), count};
  }
  /// Element `i` of a string tensor, in row-major order.
  std::string_view string(int64_t i) const;
  /// Element `i` of an int32 or int64 tensor, in row-major order.
  int64_t integer(int64_t i) const;

  /// The buffer, in whichever memory it lives.
  const void* data() const { return data_; }
  void* mutable_data();
  int64_t byte_size() const;

  /// The same elements, shared, under another shape.
  Tensor Reshape(Shape shape) const;
  /// A host tensor's elements in a buffer of their own.
  Tensor Clone() const;

 private:
  Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner,
         const Memory& memory);
  static Tensor OfStrings(const std::vector<std::string>& strings);
  void ExpectOnHost(DTypeSet allowed) const;

  DType dtype_ = DType::kBool;
  bool borrowed_ = false;
  Shape shape_;
  int64_t size_ = 0;
  const void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
  const Memory* memory_ = nullptr;
};

/// Whether two host tensors have the same dtype, shape and bits.
SPORADIC_API bool Identical(const Tensor& a, const Tensor& b);

/// A host tensor's type and first few elements, such as "int64[3] {0, 1, 2}".
SPORADIC_API std::string ToString(const Tensor& tensor);

template <class T>
Tensor Tensor::Of(const std::vector<T>& values, Shape shape) {
  if constexpr (DTypeOf<T>() == DType::kString) {
    return OfStrings(values).Reshape(std::move(shape));
  } else {
    Tensor tensor = Uninitialized(DTypeOf<T>(), {std::ssize(values)});
    std::copy(values.begin(), values.end(), static_cast<T*>(tensor.mutable_data()));
    return tensor.Reshape(std::move(shape));
  }
}

}  // namespace sporadic
