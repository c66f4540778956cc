#include "limits_in_force.h"

#include <sporadic/internal/message.h>

namespace sporadic {
namespace {

/// Some walks over a document recurse, and must fit a thread's stack.
constexpr int64_t kDeepestAllowed = 1024;

thread_local ReadLimits current_limits;

}  // namespace

LimitsInForce::LimitsInForce(const ReadLimits& limits)
    : allowance_(limits.memory), outer_(current_limits) {
  if (limits.json_depth < 1 || limits.json_depth > kDeepestAllowed) {
    Fail("the limit json_depth = {} is outside [1, {}]", limits.json_depth, kDeepestAllowed);
  }
  if (limits.nodes < 0) Fail("the limit nodes = {} is negative", limits.nodes);
  if (limits.memory < 0) Fail("the limit memory = {} is negative", limits.memory);
  current_limits = limits;
}

LimitsInForce::~LimitsInForce() { current_limits = outer_; }

const ReadLimits& LimitsInForce::Current() { return current_limits; }

}  // namespace sporadic
