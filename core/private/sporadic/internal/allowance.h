#pragma once

#include <cstdint>

namespace sporadic {

/// While it lives, bounds the total size of the host tensors that this thread makes.
class Allowance {
 public:
  explicit Allowance(int64_t bytes);
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance();

  /// Refuses what the thread's allowance, if it has one, does not cover.
  static void Spend(int64_t bytes);

 private:
  int64_t limit_;
  int64_t spent_ = 0;
  Allowance* outer_;
};

}  // namespace sporadic
