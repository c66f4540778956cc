#include <sporadic/internal/allowance.h>
#include <sporadic/internal/message.h>

namespace sporadic {
namespace {

thread_local Allowance* current_allowance = nullptr;

}  // namespace

Allowance::Allowance(int64_t bytes)
    : limit_(bytes), outer_(std::exchange(current_allowance, this)) {}

Allowance::~Allowance() { current_allowance = outer_; }

void Allowance::Spend(int64_t bytes) {
  Allowance* const allowance = current_allowance;
  if (allowance == nullptr) return;
  if (bytes > allowance->limit_ - allowance->spent_) {
    Fail(ErrorKind::kLimit,
         "cannot allocate {} bytes: the memory limit is {}, of which {} are taken", bytes,
         allowance->limit_, allowance->spent_);
  }
  allowance->spent_ += bytes;
}

}  // namespace sporadic
