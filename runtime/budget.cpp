#include "budget.h"

#include <sporadic/internal/message.h>

namespace sporadic {

Budget::Claim::Claim(const Budget& budget, int64_t bytes, int64_t lent) : budget_(&budget) {
  constexpr int64_t kSmallRunsAtOnce = 16;
  budget.small_run_ = (budget.limit_ - budget.kept_ - lent - bytes) / kSmallRunsAtOnce;
  budget.claimed_ = bytes;
}

bool Budget::TryAddWithin(int64_t bytes, int64_t most) const {
  if (limit_ == INT64_MAX) return true;
  for (int64_t held = held_; bytes <= most - held;) {
    if (held_.compare_exchange_weak(held, held + bytes)) return true;
  }
  return false;
}

void Budget::ExpectRoom(int64_t bytes, int64_t lent) const {
  const int64_t kept = kept_;
  if (bytes <= limit_ - kept - lent) return;
  Fail(ErrorKind::kLimit,
       "cannot allocate {} bytes: the memory limit is {}, of which the run holds {}{}", bytes,
       limit_, lent, kept > 0 ? fmt::format(" and prepared constants {}", kept) : "");
}

std::shared_ptr<void> Budget::Allocate(int64_t bytes) const {
  ExpectRoom(bytes, 0);
  return Keep(bytes);
}

std::shared_ptr<void> Budget::Keep(int64_t bytes) const {
  const std::shared_ptr<void> block = memory_->Allocate(bytes);
  Add(bytes);
  kept_ += bytes;
  return {block.get(), [this, bytes, block](void* /*address*/) {
            Add(-bytes);
            kept_ -= bytes;
          }};
}

}  // namespace sporadic
