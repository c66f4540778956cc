#pragma once

#include <sporadic/kernel.h>

#include <memory>
#include <utility>
#include <vector>

// Containers and tensors that count against the session's memory limit.

namespace sporadic::cpu {

/// An allocator on a context's `working_memory` or `lasting_memory`.
template <class T>
struct Counted {
  using value_type = T;  // NOLINT(*-identifier-naming)

  Counted(const Memory& source) : memory(&source) {}  // NOLINT(*-explicit-*)
  template <class Other>
  Counted(const Counted<Other>& other) : memory(other.memory) {}  // NOLINT(*-explicit-*)
  bool operator==(const Counted&) const = default;

  /// A block's owner lives in its first cache line.
  T* allocate(size_t count) {
    const auto bytes = static_cast<int64_t>(count * sizeof(T));
    std::shared_ptr<void> block = memory->Allocate(Memory::kAlignment + bytes);
    char* const start = static_cast<char*>(block.get());
    new (start) std::shared_ptr<void>(std::move(block));
    return reinterpret_cast<T*>(start + Memory::kAlignment);
  }
  void deallocate(T* elements, size_t /*count*/) {
    void* const start = reinterpret_cast<char*>(elements) - Memory::kAlignment;
    std::exchange(*static_cast<std::shared_ptr<void>*>(start), nullptr);
  }

  const Memory* memory;
};

template <class T>
using CountedVector = std::vector<T, Counted<T>>;

/// An uninitialised vector for a kernel to keep.
inline Tensor LastingTensor(const KernelContext& context, DType dtype, int64_t size) {
  return Tensor::Adopt(dtype, {size},
                       context.lasting_memory().Allocate(Tensor::BufferSize(dtype, {size})),
                       HostMemory());
}

/// A copy of a vector of numbers, for a kernel to keep.
inline Tensor Lasting(const KernelContext& context, const Tensor& vector) {
  Tensor copy = LastingTensor(context, vector.dtype(), vector.size());
  std::copy_n(static_cast<const char*>(vector.data()), vector.byte_size(),
              static_cast<char*>(copy.mutable_data()));
  return copy;
}
inline Tensor Lasting(const KernelContext& context, std::span<const int64_t> numbers) {
  Tensor copy = LastingTensor(context, DType::kInt64, std::ssize(numbers));
  std::ranges::copy(numbers, static_cast<int64_t*>(copy.mutable_data()));
  return copy;
}

}  // namespace sporadic::cpu
