#pragma once

#include <sporadic/internal/allowance.h>
#include <sporadic/io.h>

namespace sporadic {

/// While it lives, all that this thread reads is held to `limits`, however deep in a format.
class LimitsInForce {
 public:
  explicit LimitsInForce(const ReadLimits& limits);
  LimitsInForce(const LimitsInForce&) = delete;
  LimitsInForce& operator=(const LimitsInForce&) = delete;
  ~LimitsInForce();

  /// The defaults, if there are none.
  static const ReadLimits& Current();

 private:
  Allowance allowance_;
  ReadLimits outer_;
};

}  // namespace sporadic
