#include <sporadic/internal/message.h>
#include <sporadic/internal/pages.h>
#include <sporadic/internal/string_writer.h>
#include <sporadic/tensor.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace sporadic {

Tensor::Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner,
               const Memory& memory)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(shape_.size()),
      data_(data),
      owner_(std::move(owner)),
      memory_(&memory) {}

int64_t Tensor::BufferSize(DType dtype, const Shape& shape, int64_t string_bytes) {
  if (string_bytes < 0) Fail("string_bytes = {} is negative", string_bytes);
  int64_t bytes = 0;
  if (__builtin_mul_overflow(shape.size(), SizeOf(dtype), &bytes) ||
      (dtype == DType::kString && (__builtin_add_overflow(bytes, sizeof(int64_t), &bytes) ||
                                   __builtin_add_overflow(bytes, string_bytes, &bytes)))) {
    Fail(ErrorKind::kLimit, "{}{} has more bytes than int64 can count", dtype, shape);
  }
  return bytes;
}

Tensor Tensor::Adopt(DType dtype, Shape shape, std::shared_ptr<void> block, const Memory& memory) {
  const void* data = block.get();
  return {dtype, std::move(shape), data, std::move(block), memory};
}

Tensor Tensor::Uninitialized(DType dtype, Shape shape, int64_t string_bytes) {
  const int64_t bytes = BufferSize(dtype, shape, string_bytes);
  auto block = Within([&] { return fmt::format("{}{}", dtype, shape); },
                      [&] { return HostMemory().Allocate(bytes); });
  return Adopt(dtype, std::move(shape), std::move(block), HostMemory());
}

Tensor Tensor::Zeros(DType dtype, Shape shape) {
  Tensor tensor = Uninitialized(dtype, std::move(shape));
  ZeroLazily(tensor.mutable_data(), BufferSize(dtype, tensor.shape()));
  return tensor;
}

Tensor Tensor::Borrow(DType dtype, const void* data, Shape shape,
                      std::shared_ptr<const void> keep_alive) {
  if (dtype == DType::kString) Fail("strings cannot be borrowed; use Tensor::Of");
  if (BufferSize(dtype, shape) == 0) return Uninitialized(dtype, std::move(shape));
  const int64_t alignment = SizeOf(dtype) / (dtypes::kComplex.contains(dtype) ? 2 : 1);
  if (data == nullptr || reinterpret_cast<uintptr_t>(data) % alignment != 0) {
    Fail("cannot borrow {}{} from a null or misaligned address", dtype, shape);
  }
  Tensor tensor(dtype, std::move(shape), data, std::move(keep_alive), HostMemory());
  tensor.borrowed_ = true;
  return tensor;
}

Tensor Tensor::OfStrings(const std::vector<std::string>& strings) {
  int64_t total = 0;
  for (const std::string& text : strings) total += std::ssize(text);
  StringWriter writer({std::ssize(strings)}, total);
  for (int64_t i = 0; const std::string& text : strings) writer.Set(i++, text);
  return std::move(writer).Finish();
}

void Tensor::ExpectOnHost(DTypeSet allowed) const {
  if (!is_on_host()) Fail("the tensor is {}", defined() ? "not in host memory" : "undefined");
  if (!allowed.contains(dtype_)) Fail("the tensor holds {}, not {}", dtype_, allowed);
}

std::string_view Tensor::string(int64_t i) const {
  ExpectOnHost(DType::kString);
  if (i < 0 || i >= size_) Fail("element {} is outside [0, {})", i, size_);
  const auto* offsets = static_cast<const int64_t*>(data_);
  const auto* bytes = reinterpret_cast<const char*>(offsets + size_ + 1);
  return {bytes + offsets[i], bytes + offsets[i + 1]};
}

int64_t Tensor::integer(int64_t i) const {
  ExpectOnHost(dtypes::kIndex);
  if (i < 0 || i >= size_) Fail("element {} is outside [0, {})", i, size_);
  return dtype_ == DType::kInt64 ? static_cast<const int64_t*>(data_)[i]
                                 : static_cast<const int32_t*>(data_)[i];
}

void* Tensor::mutable_data() {
  if (is_shared()) *this = Clone();
  // The count is read relaxed, and another thread may have been reading until it let go just now.
#ifdef __SANITIZE_THREAD__  // It cannot see a fence. Dropping a reference acquires too, but slowly.
  decltype(owner_)(owner_).reset();
#else
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
  return const_cast<void*>(data_);
}

int64_t Tensor::byte_size() const {
  if (dtype_ != DType::kString) return size_ * SizeOf(dtype_);
  ExpectOnHost(DType::kString);
  return BufferSize(dtype_, shape_, static_cast<const int64_t*>(data_)[size_]);
}

Tensor Tensor::Reshape(Shape shape) const {
  if (shape.size() != size_) Fail("{} elements do not fill the shape {}", size_, shape);
  Tensor reshaped = *this;
  reshaped.shape_ = std::move(shape);
  return reshaped;
}

Tensor Tensor::Clone() const {
  ExpectOnHost(dtypes::kAll);
  auto block = HostMemory().Allocate(byte_size());
  std::memcpy(block.get(), data_, byte_size());
  return Adopt(dtype_, shape_, std::move(block), HostMemory());
}

bool Identical(const Tensor& a, const Tensor& b) {
  if (!a.is_on_host() || !b.is_on_host()) Fail("only tensors in host memory can be compared");
  return a.dtype() == b.dtype() && a.shape() == b.shape() && a.byte_size() == b.byte_size() &&
         std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
}

}  // namespace sporadic
