#pragma once

// What most kernels use.

#include "algorithms/coordinates.h"
#include "algorithms/elements.h"
#include "algorithms/working.h"
#include "unified/steps.h"
