#pragma once

#include <sporadic/tensor.h>

#include <string>
#include <string_view>

#include "file.h"

// NumPy's array format, on its own and as a member of an .npz file.

namespace sporadic {

/// Allocates nothing for a header that disagrees with the file's size.
Tensor DecodeNpy(Source& source);

struct EncodedNpy {
  std::string header;
  Tensor payload;

  std::string_view payload_bytes() const {
    return {static_cast<const char*>(payload.data()), static_cast<size_t>(payload.byte_size())};
  }
};
/// NumPy has no bfloat16. It is written as NumPy writes that of ml_dtypes: two raw bytes, "<V2".
EncodedNpy EncodeNpy(const Tensor& tensor);

}  // namespace sporadic
