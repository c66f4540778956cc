#pragma once

#include <sporadic/internal/divider.h>
#include <sporadic/ir.h>
#include <sporadic/ops/text.h>

#include <array>
#include <string_view>

namespace sporadic::cpu {

/// What a `StringHash` or a `StringToHashBucketFast` node makes of a string.
class StringBuckets {
 public:
  explicit StringBuckets(const CNode& node);

  int64_t operator()(std::string_view text) const {
    const uint64_t bits = Hash(text);
    return buckets_ > 0 ? divide_(bits).remainder : static_cast<int64_t>(bits);
  }

 private:
  uint64_t Hash(std::string_view text) const;

  int64_t buckets_;
  Divider divide_;
  ops::HashMethod method_ = ops::HashMethod::kFarmHash;
  std::array<uint64_t, 2> key_{};
};

}  // namespace sporadic::cpu
