#pragma once

#include <sporadic/internal/kernel_support.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

// Reading and writing index vectors, whose width is left to run time.

namespace sporadic::cpu {

/// A view of int32 or int64 elements, with the name that a message gives them.
class Indices {
 public:
  Indices(std::string_view name, const Tensor& tensor)
      : name_(name), dtype_(tensor.dtype()), data_(tensor.data()), size_(tensor.size()) {}
  Indices(std::string_view name, std::span<const int64_t> elements)
      : name_(name), dtype_(DType::kInt64), data_(elements.data()), size_(std::ssize(elements)) {}
  /// For elements that no message will name.
  Indices(std::span<const int64_t> elements = {})  // NOLINT(*-explicit-*)
      : Indices("", elements) {}

  std::string_view name() const { return name_; }
  DType dtype() const { return dtype_; }
  const void* data() const { return data_; }
  int64_t size() const { return size_; }

  /// Calls `function` with a pointer to the elements, of their own type.
  template <class Function>
  auto Visit(const Function& function) const {
    return dtype_ == DType::kInt64 ? function(static_cast<const int64_t*>(data_))
                                   : function(static_cast<const int32_t*>(data_));
  }
  int64_t operator[](int64_t i) const {
    return Visit([i](const auto* elements) -> int64_t { return elements[i]; });
  }

 private:
  std::string_view name_;
  DType dtype_;
  const void* data_;
  int64_t size_;
};

/// Writes numbers that are not negative to an int32 or int64 tensor. Refuses one that does not fit.
class IndexWriter {
 public:
  IndexWriter(std::string_view name, Tensor& tensor)
      : name_(name), is_wide_(tensor.dtype() == DType::kInt64), data_(tensor.mutable_data()) {}

  void Set(int64_t i, int64_t value) const {
    if (is_wide_) {
      static_cast<int64_t*>(data_)[i] = value;
    } else {
      static_cast<int32_t*>(data_)[i] = Narrow(name_, value);
    }
  }
  void Fill(int64_t begin, int64_t end, int64_t value) const {
    if (is_wide_) {
      std::fill_n(static_cast<int64_t*>(data_) + begin, end - begin, value);
    } else {
      std::fill_n(static_cast<int32_t*>(data_) + begin, end - begin, Narrow(name_, value));
    }
  }

 private:
  static int32_t Narrow(std::string_view name, int64_t value) {
    if (value > INT32_MAX) RefuseTooWide(name, value);
    return static_cast<int32_t>(value);
  }
  [[noreturn]] static void RefuseTooWide(std::string_view name, int64_t value);

  std::string_view name_;
  bool is_wide_;
  void* data_;
};

/// An index output, of the inferred shape or of one that it admits.
IndexWriter AllocateIndices(KernelContext& context, size_t output, Shape shape);
inline IndexWriter AllocateIndices(KernelContext& context, size_t output) {
  return AllocateIndices(context, output, context.output_shape(output));
}

/// Taken as unsigned, an `Index` is below this if it is in [0, limit). Compared at its own width,
/// int32 fills the vectors.
template <class Index, class Unsigned = std::make_unsigned_t<Index>>
Unsigned UnsignedLimit(int64_t limit) {
  return static_cast<Unsigned>(std::min<uint64_t>(limit, Unsigned{1} << (8 * sizeof(Index) - 1)));
}

}  // namespace sporadic::cpu
