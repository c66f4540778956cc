#pragma once

#include "call.h"

namespace sporadic::kit {

/// Gives a drawn call what its operator needs, but no declaration or example can show.
void Mend(Call& call);

/// Whether the work may grow as the product of the numbers of its operands' entries.
bool PairsEntries(const Primitive& primitive);

/// Whether its results are shares of a whole. Those of a long row are all small, and none cancels.
bool GivesShares(const Primitive& primitive);

}  // namespace sporadic::kit
