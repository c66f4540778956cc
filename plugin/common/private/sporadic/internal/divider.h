#pragma once

#include <cstdint>

namespace sporadic {

/// Divides many numbers by one positive int64. A 64-bit division takes up to 90 cycles.
class Divider {
 public:
  struct Result {
    uint64_t quotient;
    int64_t remainder;
  };

  Divider() = default;
  explicit Divider(int64_t divisor) : divisor_(divisor), reciprocal_(UINT64_MAX / divisor_) {}

  constexpr Result operator()(uint64_t dividend) const {
    // The estimate is the quotient, or one less.
    const auto estimate = static_cast<uint64_t>(__uint128_t{dividend} * reciprocal_ >> 64);
    const uint64_t rest = dividend - estimate * divisor_;
    const uint64_t carry = rest >= divisor_ ? 1 : 0;
    return {estimate + carry, static_cast<int64_t>(rest - carry * divisor_)};
  }

 private:
  uint64_t divisor_ = 1;
  uint64_t reciprocal_ = UINT64_MAX;
};

}  // namespace sporadic
