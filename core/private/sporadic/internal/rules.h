#pragma once

#include <sporadic/rewrite.h>

#include <cstdint>
#include <vector>

namespace sporadic {

/// Rises with each call, and so tells in which order rules and kernels were registered.
uint64_t NextRegistration();

struct RegisteredRule : RewriteRule {
  uint64_t registration;
};

/// The latest first.
std::vector<RegisteredRule> RulesOf(Stage stage);

}  // namespace sporadic
