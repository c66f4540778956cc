#pragma once

#include "remote_examiner.h"

namespace sporadic::kit {

struct Failure {
  Json failing_case;
  std::string reason;
};

/// Makes the sizes of a case with a "draw" as small as still fails. If its inputs are then few, and
/// fail on their own, they take the place of the "draw".
Failure Shrink(RemoteExaminer& examiner, const std::string& op, Failure failure);

}  // namespace sporadic::kit
