#pragma once

#include "judges/judges.h"

// What an operator does at small sizes it should do at large ones. That can judge a kernel which
// has nothing else to be compared with. Each returns whether the operator obeys the law at all.

namespace sporadic::kit {

/// Reversing every dim of the inputs reverses every dim of the results.
bool JudgeMirrored(const Call& call, const Tensors& got, const Drawing& drawing,
                   const std::string& device);

/// Repeating a small call, up to the drawing's largest size, repeats or scales its results.
bool JudgeRepeated(const Drawing& drawing, const std::string& device);

}  // namespace sporadic::kit
