#pragma once

#include "call.h"

namespace sporadic::kit {

/// Gives a drawn call what its operator needs, but no declaration or example can show.
void Mend(Call& call);

}  // namespace sporadic::kit
