#pragma once

#include <sporadic/internal/accumulator.h>
#include <sporadic/primitive.h>

namespace sporadic {

/// In the order of `ops::Combiner`, and of `Divisor`.
inline const std::vector<std::string>& CombinerNames() {
  static const std::vector<std::string> names{"sum", "mean", "sqrtn"};
  return names;
}

/// What the attribute `combiner` divides a sum of unweighted rows by. Refuses an unknown one.
SPORADIC_API Divisor DivisorOf(const Attrs& attrs);

}  // namespace sporadic
