#pragma once

// What most kernels use.

#include <sporadic/internal/message.h>

#include "algorithms/coordinates.h"
#include "algorithms/elements.h"
#include "unified/steps.h"
