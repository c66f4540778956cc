#pragma once

#include <vector>

#include "case_files.h"

namespace sporadic::kit {

/// Whether others can be drawn like this case: it is valid, and gives the same results each time.
bool IsExample(const FiledCase& filed);

/// The best of each kind among one operator's examples. Those of a kind differ only in their
/// sizes, dtypes and data, and the best has the fewest dims that are equal by chance.
std::vector<const FiledCase*> BestOfEachKind(const std::vector<const FiledCase*>& examples);

}  // namespace sporadic::kit
