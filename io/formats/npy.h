#pragma once

#include <sporadic/tensor.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

// NumPy's array format, on its own and as a member of an .npz file.

namespace sporadic {

/// Fills `count` bytes at `to` with the next of a file, or throws.
using ByteReader = std::function<void(void* to, int64_t count)>;

/// Allocates nothing for a header that disagrees with `file_size`.
Tensor DecodeNpy(const ByteReader& read, int64_t file_size);

struct EncodedNpy {
  std::string header;
  Tensor payload;

  std::string_view payload_bytes() const {
    return {static_cast<const char*>(payload.data()), static_cast<size_t>(payload.byte_size())};
  }
};
/// NumPy has no bfloat16, so that becomes float32.
EncodedNpy EncodeNpy(const Tensor& tensor);

}  // namespace sporadic
