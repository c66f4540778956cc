#include "budget.h"

#include <sporadic/internal/message.h>

namespace sporadic {

bool Budget::TryAdd(int64_t bytes) const {
  if (limit_ == INT64_MAX) return true;
  for (int64_t held = held_; bytes <= limit_ - held;) {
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
