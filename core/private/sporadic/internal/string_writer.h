#pragma once

#include <sporadic/tensor.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

namespace sporadic {

/// Fills a tensor of strings in row-major order. A vector of `std::string` on the way would take 32
/// bytes an element that no limit counts.
class StringWriter {
 public:
  /// The strings to come have a total length of `bytes`.
  StringWriter(Shape shape, int64_t bytes)
      : tensor_(Tensor::Uninitialized(DType::kString, std::move(shape), bytes)),
        offsets_(static_cast<int64_t*>(tensor_.mutable_data())) {
    offsets_[0] = 0;
  }

  /// Elements that are skipped stay empty.
  void Set(int64_t i, std::string_view text) {
    SkipTo(i);
    std::ranges::copy(text, reinterpret_cast<char*>(offsets_ + tensor_.size() + 1) + offsets_[i]);
    offsets_[++next_] = offsets_[i] + std::ssize(text);
  }

  Tensor Finish() && {
    SkipTo(tensor_.size());
    return std::move(tensor_);
  }

 private:
  void SkipTo(int64_t i) {
    for (; next_ < i; ++next_) offsets_[next_ + 1] = offsets_[next_];
  }

  Tensor tensor_;
  int64_t* offsets_;
  int64_t next_ = 0;
};

}  // namespace sporadic
