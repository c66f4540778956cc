#pragma once

// What most kernels use.

#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>

#include "algorithms/arithmetic.h"
#include "algorithms/coordinates.h"
#include "algorithms/elements.h"
#include "algorithms/indices.h"
#include "algorithms/rows.h"
#include "algorithms/scan.h"
