#pragma once

#include "growth/form.h"

namespace sporadic::kit {

/// What one case is to show.
struct Aim {
  size_t form = 0;
  std::optional<size_t> focus = {};  ///< The extent that has `size`. Without one, all are large.
  int64_t size = 0;
  int64_t budget = 0;  ///< About the elements that it may read and write.
  std::optional<DType> dtype = {};
  std::optional<Values> values = {};
  int64_t multiple = 0;  ///< If not 0, each size is once or twice this.
  bool spoiled = false;
  bool is_even = false;           ///< Many positions, in many rows.
  bool is_thin = false;           ///< Few positions, within large limits.
  bool favours_positions = true;  ///< Over the width of their rows, where both cannot be large.
};

/// They may cost far more than the budget.
Ints FirstSizes(const Form& form, const Aim& aim, Random& random);

/// Changes the sizes but the focus until the positions have room, and the cost is within the budget
/// or as near as the focus allows. Returns that cost, or nothing if it stays far too high.
std::optional<int64_t> FitSizes(const Form& form, const Aim& aim, Recipe& recipe);

}  // namespace sporadic::kit
