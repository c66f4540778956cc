#pragma once

#include <sporadic/internal/accumulator.h>
#include <sporadic/primitive.h>

namespace sporadic {

/// What the attribute `combiner` divides a sum of unweighted rows by. Refuses an unknown one.
SPORADIC_API Divisor DivisorOf(const Attrs& attrs);

}  // namespace sporadic
