#pragma once

#include <sporadic/sparse.h>

#include "file.h"

namespace sporadic {

/// See docs/files.md for the format.
void WriteStateArchive(const Sink& sink, const TensorMap& state);

}  // namespace sporadic
