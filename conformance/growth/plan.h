#pragma once

#include <sporadic/session.h>

#include "growth/form.h"

namespace sporadic::kit {

struct PlannedCase {
  size_t form = 0;
  Recipe recipe;
  int64_t cost = 0;  ///< About the elements that it reads and writes.
};

/// The large cases of one operator, the cheapest first, in dtypes that the device has kernels for.
/// Each further round adds cases to those of the ones before.
std::vector<PlannedCase> PlanLargeCases(const std::vector<const Form*>& forms,
                                        const SessionOptions& tested, uint64_t seed, int rounds);

/// The same for gradients, which take many runs each, and so are smaller.
std::vector<PlannedCase> PlanGradientCases(const std::vector<const Form*>& forms, uint64_t seed,
                                           int rounds);

}  // namespace sporadic::kit
