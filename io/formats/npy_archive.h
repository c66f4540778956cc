#pragma once

#include <sporadic/sparse.h>

#include "file.h"

// A ZIP file of .npy members, as numpy.savez writes it. Names come without their ".npy".

namespace sporadic {

TensorMap ReadNpyArchive(Source& source);
/// All `members` are dense. They are stored, not compressed: deflate would take most of the time.
void WriteNpyArchive(const Sink& sink, const TensorMap& members);

}  // namespace sporadic
